# The agent's Namespace. It is no part of ../agent, since uninstalling that would then take the set's record, the
# backups and the source's own objects along.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
