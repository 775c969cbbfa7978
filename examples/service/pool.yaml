apiVersion: fairslice/v1
kind: Topology
metadata: { name: lab }
spec:
  driver: process
  hosts: [{ name: local, resources: { cpu: 8 } }]
---
apiVersion: fairslice/v1
kind: Project
metadata: { name: research }
---
# Answers with its parameters. The version "broken" exits at once.
apiVersion: fairslice/v1
kind: Image
metadata: { name: echo }
spec:
  parameters: { VERSION: one, BACKENDS: "" }
  probe: { every: 1s }
  process:
    command:
      - node
      - -e
      - |
        const { VERSION, BACKENDS, PORT } = process.env;
        if (VERSION === 'broken') process.exit(3);
        require('http').createServer((_, answer) => answer.end(`${VERSION} ${BACKENDS}`)).listen(PORT, '127.0.0.1');
