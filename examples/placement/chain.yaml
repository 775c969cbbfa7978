# Traffic enters at a and reaches a server within 8 ms. The server's backup is at another site.
apiVersion: fairslice/v1
kind: Slice
metadata: { name: chain }
spec:
  groups:
    firewall: { resources: { cpu: 4 }, placement: { within: [a] } }
    balancer: { resources: { cpu: 2 } }
    server: { resources: { cpu: 4 } }
    backup: { resources: { cpu: 4 } }
  placement:
    chains:
      - { groups: [firewall, balancer, server], maxDelay: 8ms, minBandwidth: 100Mbps }
    between:
      - { groups: [server, backup], apart: site }
