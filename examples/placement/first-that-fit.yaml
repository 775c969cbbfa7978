# The first four machines that have 256 MB to give.
apiVersion: fairslice/v1
kind: Slice
metadata: { name: first-that-fit }
spec:
  placement: { function: first-fit }
  groups:
    nodes:
      count: 4
      resources: { memory: 256MB }
      placement: { spread: host }
