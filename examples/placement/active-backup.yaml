# A pair within 10 ms, of which at least one is up 99.999% of the time.
apiVersion: fairslice/v1
kind: Slice
metadata: { name: active-backup }
spec:
  groups:
    sip:
      count: 2
      resources: { cpu: 2, memory: 4GB }
      placement: { maxDelay: 10ms, minAvailability: 99.999% }
