# Three kinds over real processes. Paths are from the checkout, so start `fairslice up` there.
apiVersion: fairslice/v1
kind: Image
metadata: { name: pbx }
spec:
  process: { command: [node, examples/voip/pbx.js] }
  probe: { http: /, every: 1s }
---
apiVersion: fairslice/v1
kind: Image
metadata: { name: sip-gateway }
spec:
  parameters: { DISPATCH_LIST: "", SIP_PORT: 5060 }
  process: { command: [node, examples/voip/gateway.js] }
---
apiVersion: fairslice/v1
kind: Image
metadata: { name: sipp }
spec:
  parameters: { TARGET: "" }
  process: { command: [node, examples/voip/caller.js] }
---
apiVersion: fairslice/v1
kind: Composition
metadata: { name: ippbx-v1alpha1 }
spec:
  defines: { apiVersion: ippbx.example.com/v1alpha1, kind: Ippbx }
  replicas: 1
  components:
    exchange:
      template:
        apiVersion: fairslice/v1
        kind: Slice
        spec:
          groups:
            pbx: { image: pbx, count: "[% replicas %]", restart: always, resources: { cpu: 250m } }
  statusTemplate:
    dataAddress: "[% join(exchange.status.groups.pbx.endpoints, ',') %]"
---
apiVersion: fairslice/v1
kind: Composition
metadata: { name: voipgw-v1alpha1 }
spec:
  defines: { apiVersion: voipgw.example.com/v1alpha1, kind: VoipGW }
  properties: { dispatchList: "", port: 5060 }
  components:
    proxy:
      template:
        apiVersion: fairslice/v1
        kind: Slice
        spec:
          groups:
            gateway:
              image: sip-gateway
              parameters: { DISPATCH_LIST: "[% dispatchList %]", SIP_PORT: "[% port %]" }
              restart: always
              resources: { cpu: 250m }
  statusTemplate:
    externalAddress: "[% proxy.status.groups.gateway.outputs.sip %]"
---
apiVersion: fairslice/v1
kind: Composition
metadata: { name: sipp-v1alpha1 }
spec:
  defines: { apiVersion: sipp.example.com/v1alpha1, kind: Sipp }
  properties: { targetSipAddress: "" }
  components:
    caller:
      template:
        apiVersion: fairslice/v1
        kind: Slice
        spec:
          groups:
            sipp: { image: sipp, parameters: { TARGET: "[% targetSipAddress %]" }, resources: { cpu: 250m } }
  statusTemplate:
    completed: "[% caller.status.groups.sipp.outputs.completed %]"
