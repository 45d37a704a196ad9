apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: crdsync-agent
rules:
  # The set's record.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, create, update]
  # Decides which pod or one-shot run writes.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
  # Backups of what an accepted change lets go. They can't be read back with this.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: crdsync-agent
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: crdsync-agent
subjects:
  - kind: ServiceAccount
    name: crdsync
