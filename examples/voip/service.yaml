# Callers reach the exchanges through a gateway. Nothing here gives an order: it follows from the references.
apiVersion: fairslice/v1
kind: NetworkService
metadata: { name: phones, project: voip }
spec:
  components:
    callers:
      template:
        apiVersion: sipp.example.com/v1alpha1
        kind: Sipp
        spec: { targetSipAddress: "[% gateway.status.externalAddress %]" }
    gateway:
      template:
        apiVersion: voipgw.example.com/v1alpha1
        kind: VoipGW
        spec: { dispatchList: "[% pbx.status.dataAddress %]" }
    pbx:
      template:
        apiVersion: ippbx.example.com/v1alpha1
        kind: Ippbx
  statusTemplate:
    calls: "[% callers.status.completed %]"
