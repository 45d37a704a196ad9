{{- if .Values.guard.enabled }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "crdsync.guard.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: crdsync-guard
  labels:
    {{- include "crdsync.guard.labels" . | nindent 4 }}
rules:
  # The objects that a change of a CRD could harm.
  - apiGroups: {{ toJson .Values.guard.apiGroups }}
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
  labels:
    {{- include "crdsync.guard.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: crdsync-guard
subjects:
  - kind: ServiceAccount
    name: crdsync-guard
    namespace: {{ .Release.Namespace | quote }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "crdsync.guard.metadata" . | nindent 2 }}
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
  {{- include "crdsync.guard.metadata" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: crdsync-guard
subjects:
  - kind: ServiceAccount
    name: crdsync-guard
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
