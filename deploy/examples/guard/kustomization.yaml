apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../guard
images:
  - name: crdsync
    newName: registry.example.com/crdsync
    newTag: 0.2.0
