apiVersion: v1
kind: ServiceAccount
metadata:
  name: crdsync-guard
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: crdsync-guard
rules:
  # The objects of any CRD, also of one that is installed tomorrow. RBAC has no word for those alone, so this
  # includes Secrets, which the guard never lists. docs/guard.md shows how to name your groups instead.
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [get, list, watch]
  # It fills in its own token and CA bundle.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [crdsync-guard]
    verbs: [get, update]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get]
  # A CRD's Events go to the namespace "default".
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: crdsync-guard
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: crdsync-guard
subjects:
  - kind: ServiceAccount
    name: crdsync-guard
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: crdsync-guard
rules:
  # Backups, and the first write of the two objects below.
  - apiGroups: [""]
    resources: [configmaps, secrets]
    verbs: [create]
  # Its token and certificate.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [crdsync-guard]
    verbs: [get, update]
  # The accepts that are spent.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [crdsync.guard]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: crdsync-guard
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: crdsync-guard
subjects:
  - kind: ServiceAccount
    name: crdsync-guard
