apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: crdsync-system
resources:
  - ../../diff
patches:
  # Lets a diff name the objects that a CRD change would harm.
  - target:
      kind: ClusterRole
      name: crdsync-diff
    patch: |-
      - op: add
        path: /rules/-
        value:
          apiGroups: [example.com]
          resources: ["*"]
          verbs: [get, list]
