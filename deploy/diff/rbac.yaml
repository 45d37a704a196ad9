apiVersion: v1
kind: ServiceAccount
metadata:
  name: crdsync-diff
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: crdsync-diff
rules:
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: crdsync-diff
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: crdsync-diff
subjects:
  - kind: ServiceAccount
    name: crdsync-diff
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: crdsync-diff
rules:
  # The set's record.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: crdsync-diff
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: crdsync-diff
subjects:
  - kind: ServiceAccount
    name: crdsync-diff
