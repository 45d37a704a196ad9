# A read-only account for `crdsync diff` in pull requests. It belongs in the namespace of the set.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: crdsync-system
resources:
  - rbac.yaml
