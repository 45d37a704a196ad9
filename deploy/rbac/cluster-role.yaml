apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: crdsync-agent
rules:
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch, create, patch]
  # A migration ends by trimming status.storedVersions.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions/status]
    verbs: [patch]
  # An Event goes to its object's namespace, and a CRD's to "default".
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: crdsync-agent
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: crdsync-agent
subjects:
  - kind: ServiceAccount
    name: crdsync
