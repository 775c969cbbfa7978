# JupyterLab in your home folder. First choose its password: fairslice secret set notebook-token
apiVersion: fairslice/v1
kind: Slice
metadata: { name: notebook } # a name is one slice in your project, so make it your own
spec:
  duration: 8h
  groups:
    main:
      container:
        image: quay.io/jupyter/minimal-notebook
        command: [jupyter, lab, --ip=0.0.0.0, --port=8888, --no-browser]
        directory: /home/me
      mounts: [home, data]
      ports: { http: 8888 }
      secrets: { JUPYTER_TOKEN: notebook-token }
      restart: on-failure
      resources: { cpu: 1, memory: 2Gi } # add gpu: 2, with an image that has CUDA
