apiVersion: fairslice/v1
kind: NetworkService
metadata: { name: shop, project: research }
spec:
  properties: { version: one }
  replicas: 2
  upgrade: { steadyFor: 1s }
  components:
    web:
      template:
        apiVersion: fairslice/v1
        kind: Slice
        spec:
          groups:
            main:
              count: "[% replicas %]"
              image: echo
              parameters: { VERSION: "[% version %]" }
    front:
      template:
        apiVersion: fairslice/v1
        kind: Slice
        spec:
          groups:
            main:
              image: echo
              parameters: { BACKENDS: "[% web.status.groups.main.endpoints %]" }
  statusTemplate:
    url: "http://[% front.status.groups.main.endpoint %]"
