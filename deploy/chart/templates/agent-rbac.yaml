{{- if include "crdsync.agent.enabled" . }}
{{- $agent := .Values.agent }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "crdsync.agent.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "crdsync.agent.clusterName" . | quote }}
  labels:
    {{- include "crdsync.agent.labels" . | nindent 4 }}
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
  {{- with $agent.apiGroups }}
  # To check a change of a CRD, to migrate its objects, and to apply those of the source.
  - apiGroups: {{ toJson . }}
    resources: ["*"]
    verbs: [get, list, watch, create, patch{{ if $agent.prune }}, delete{{ end }}]
  {{- end }}
  {{- if $agent.prune }}
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [delete]
  # The other sets' records, to spare what they also list. RBAC can't narrow a list to those.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [list]
  # To learn what the garbage collector would take along: what holds data, and its owners.
  - apiGroups: [""]
    resources: [namespaces, persistentvolumeclaims, persistentvolumes]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [configmaps, nodes, pods, replicationcontrollers]
    verbs: [get]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [get]
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [get]
  {{- end }}
  {{- range $agent.extraRules }}
  - {{ toJson . }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "crdsync.agent.clusterName" . | quote }}
  labels:
    {{- include "crdsync.agent.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ include "crdsync.agent.clusterName" . | quote }}
subjects:
  - kind: ServiceAccount
    name: {{ include "crdsync.agent.name" . }}
    namespace: {{ .Release.Namespace | quote }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "crdsync.agent.metadata" . | nindent 2 }}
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
  {{- if $agent.prune }}
  # `crdsync delete` ends by deleting the set's record and Lease.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [delete]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [delete]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "crdsync.agent.metadata" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ include "crdsync.agent.name" . }}
subjects:
  - kind: ServiceAccount
    name: {{ include "crdsync.agent.name" . }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
