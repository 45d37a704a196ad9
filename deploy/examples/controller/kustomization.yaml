# Stands for your controller's own manifests, which need no change. Create their Namespace apart from them, so
# that uninstalling leaves the set's record and backups.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - controller.yaml
