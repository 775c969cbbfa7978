# fairslice simulate jobs.csv -f pool.yaml -f policy.yaml --until 12h --report report.html
apiVersion: fairslice/v1
kind: Topology
metadata: { name: lab }
spec:
  hosts:
    - { name: h1, resources: { cpu: 12, memory: 48Gi } }
    - { name: h2, resources: { cpu: 12, memory: 48Gi } }
---
apiVersion: fairslice/v1
kind: Project
metadata: { name: physics }
spec:
  shares: 70
  users: { ana: 2, bo: 1 }
---
apiVersion: fairslice/v1
kind: Project
metadata: { name: biology }
spec:
  shares: 30
  maxLifetime: 2h
---
apiVersion: fairslice/v1
kind: Project
metadata: { name: teaching }
spec:
  mode: static
  quota: { cpu: 4 }
