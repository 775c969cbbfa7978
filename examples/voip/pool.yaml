apiVersion: fairslice/v1
kind: Topology
metadata: { name: bench }
spec:
  driver: process
  hosts: [{ name: here, ip: 127.0.0.1, resources: { cpu: 2 } }]
---
apiVersion: fairslice/v1
kind: Project
metadata: { name: voip }
