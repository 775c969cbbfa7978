# Four sites of a testbed. Try: fairslice place -f pool.yaml -f three-sites.yaml
apiVersion: fairslice/v1
kind: Topology
metadata: { name: testbed }
spec:
  levels: [site]
  zones:
    - name: a
      availability: 99.99%
      hosts:
        - { name: old, delay: 0.1ms, availability: 99.9%, resources: { cpu: 2, memory: 128MB } }
        - { name: slow, delay: 0.1ms, availability: 99.9%, bandwidth: 2Mbps, resources: { cpu: 2, memory: 4GB } }
        - { name: new, delay: 0.1ms, availability: 99.9%, resources: { cpu: 4, memory: 16GB } }
    - name: b
      availability: 99.99%
      hosts:
        - { name: h1, delay: 0.1ms, availability: 99.9%, resources: { cpu: 4, memory: 16GB } }
        - { name: h2, delay: 0.1ms, availability: 99.9%, resources: { cpu: 4, memory: 16GB } }
    - name: c
      availability: 99.9%
      hosts:
        - { name: h1, delay: 0.1ms, availability: 99.9%, resources: { cpu: 4, memory: 16GB } }
    - name: d
      availability: 99.9%
      hosts:
        - { name: h1, delay: 0.1ms, availability: 99.9%, resources: { cpu: 4, memory: 16GB } }
  links:
    - { between: [a, b], delay: 7ms, bandwidth: 1Gbps }
    - { between: [b, c], delay: 12ms, bandwidth: 100Mbps }
    - { between: [c, d], delay: 30ms, bandwidth: 5Mbps }
