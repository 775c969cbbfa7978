apiVersion: fairslice/v1
kind: Topology
metadata: { name: lab }
spec: {} # machines join it
---
apiVersion: fairslice/v1
kind: Policy
metadata: { name: lab }
spec:
  containers:
    registries: [docker.io, quay.io, nvcr.io]
    mounts:
      home: { path: /srv/fairslice/home, at: /home/me, per: user }
      data: { path: /srv/fairslice/projects, at: /data, per: project }
    users:
      ana: { uid: 1001 }
      bo: { uid: 1002 }
---
apiVersion: fairslice/v1
kind: Project
metadata: { name: vision }
spec:
  maxLifetime: 7d
  users: { ana: 1, bo: 1 }
