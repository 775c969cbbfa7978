apiVersion: fairslice/v1
kind: Policy
metadata: { name: lab }
spec:
  algorithm: fair-tree # try multifactor
  halfLife: 7d
  weights: { cpu: 1 }
