# The permissions for CRDSYNC_PRUNE=true and for `crdsync delete`.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target:
      kind: ClusterRole
      labelSelector: app.kubernetes.io/name=crdsync
    # crdsync reads the other sets' records, to spare what they also list. RBAC can't narrow a list to those,
    # so this reveals every ConfigMap in the cluster.
    patch: |-
      - op: add
        path: /rules/-
        value:
          apiGroups: [apiextensions.k8s.io]
          resources: [customresourcedefinitions]
          verbs: [delete]
      - op: add
        path: /rules/-
        value:
          apiGroups: [""]
          resources: [configmaps]
          verbs: [list]
  - target:
      kind: Role
      labelSelector: app.kubernetes.io/name=crdsync
    # `crdsync delete` ends by deleting the set's record.
    patch: |-
      - op: add
        path: /rules/-
        value:
          apiGroups: [""]
          resources: [configmaps]
          verbs: [delete]
