# One machine at each of a, b and c, joined by at least 10 Mbps, with 256 MB each.
apiVersion: fairslice/v1
kind: Slice
metadata: { name: three-sites }
spec:
  groups:
    nodes:
      count: 3
      resources: { memory: 256MB }
      placement: { within: [a, b, c], spread: site, minBandwidth: 10Mbps }
