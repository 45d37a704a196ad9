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
      kind: ClusterRole
      labelSelector: app.kubernetes.io/name=crdsync
    # To learn what the garbage collector would take along, crdsync lists what holds data and follows its owners
    # upwards. Add `get` for any other kind that owns claims in your cluster.
    patch: |-
      - op: add
        path: /rules/-
        value:
          apiGroups: [""]
          resources: [namespaces, persistentvolumeclaims, persistentvolumes]
          verbs: [get, list]
      - op: add
        path: /rules/-
        value:
          apiGroups: [""]
          resources: [configmaps, nodes, pods, replicationcontrollers]
          verbs: [get]
      - op: add
        path: /rules/-
        value:
          apiGroups: [apps]
          resources: [daemonsets, deployments, replicasets, statefulsets]
          verbs: [get]
      - op: add
        path: /rules/-
        value:
          apiGroups: [batch]
          resources: [cronjobs, jobs]
          verbs: [get]
  - target:
      kind: Role
      labelSelector: app.kubernetes.io/name=crdsync
    # `crdsync delete` ends by deleting the set's record and Lease.
    patch: |-
      - op: add
        path: /rules/-
        value:
          apiGroups: [""]
          resources: [configmaps]
          verbs: [delete]
      - op: add
        path: /rules/-
        value:
          apiGroups: [coordination.k8s.io]
          resources: [leases]
          verbs: [delete]
