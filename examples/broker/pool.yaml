# Two sites, each with a runner of its own. Every host is really this machine.
apiVersion: fairslice/v1
kind: Topology
metadata: { name: testbed }
spec:
  levels: [site]
  driver: process
  zones:
    - name: lyon
      hosts:
        - { name: big, resources: { cpu: 8 } }
        - { name: small, resources: { cpu: 2 } }
    - name: padua
      hosts:
        - { name: one, resources: { cpu: 4 } }
---
apiVersion: fairslice/v1
kind: Project
metadata: { name: overlay }
---
apiVersion: fairslice/v1
kind: Image
metadata: { name: capsule }
spec:
  process:
    command:
      - node
      - -e
      - console.log(`pid ${process.pid} serves on ${process.env.FAIRSLICE_HOST}`); setInterval(() => {}, 1000);
