{{/* "true" if the release has an agent, and otherwise empty. */}}
{{- define "crdsync.agent.enabled" -}}
{{- with .Values.agent -}}
{{- if kindIs "bool" .enabled -}}
{{- if .enabled }}true{{ end -}}
{{- else if or .repo .chart .ref .path .chartVersion .name .prune .apiGroups .git.secretName -}}
true
{{- end -}}
{{- end -}}
{{- end -}}

{{/* Text as a DNS label. Where that changes the text, a hash keeps two texts apart. */}}
{{- define "crdsync.dnsLabel" -}}
{{- if or (contains "." .) (gt (len .) 63) -}}
{{- printf "%s-%s" (replace "." "-" . | trunc 54) (sha256sum . | trunc 8) -}}
{{- else -}}
{{- . -}}
{{- end -}}
{{- end -}}

{{/* The name of the agent's namespaced objects. No release name makes it that of the guard's. */}}
{{- define "crdsync.agent.name" -}}
{{- if eq .Release.Name "crdsync" -}}
crdsync-agent
{{- else -}}
{{- include "crdsync.dnsLabel" (printf "crdsync-agent-%s" .Release.Name) -}}
{{- end -}}
{{- end -}}

{{/* Releases in two namespaces may have the same name. */}}
{{- define "crdsync.agent.clusterName" -}}
crdsync-agent:{{ .Release.Namespace }}:{{ .Release.Name }}
{{- end -}}

{{- define "crdsync.agent.set" -}}
{{- .Values.agent.name | default (include "crdsync.dnsLabel" .Release.Name) -}}
{{- end -}}

{{- define "crdsync.agent.selector" -}}
app.kubernetes.io/name: crdsync
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{/* A cluster has one guard. A selector can't be changed, so this one is that of deploy/guard, which Helm can then take over. */}}
{{- define "crdsync.guard.selector" -}}
app.kubernetes.io/name: crdsync-guard
{{- end -}}

{{- define "crdsync.releaseLabels" -}}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | trunc 63 | trimAll "-_." | quote }}
{{- end -}}

{{- define "crdsync.agent.labels" -}}
app.kubernetes.io/name: crdsync
{{ include "crdsync.releaseLabels" . }}
{{- end -}}

{{- define "crdsync.guard.labels" -}}
app.kubernetes.io/name: crdsync-guard
{{ include "crdsync.releaseLabels" . }}
{{- end -}}

{{/* The name, namespace and labels of most of the agent's objects. */}}
{{- define "crdsync.agent.metadata" -}}
name: {{ include "crdsync.agent.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "crdsync.agent.labels" . | nindent 2 }}
{{- end -}}

{{/*
The guard's names are fixed. `crdsync audit`, the alerts and the emergency command know its webhook configuration by
name, and Helm refuses a second guard because the first release owns that name.
*/}}
{{- define "crdsync.guard.metadata" -}}
name: crdsync-guard
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "crdsync.guard.labels" . | nindent 2 }}
{{- end -}}

{{/* Takes a list of the user's labels, and the chart's own as YAML. The chart's win. */}}
{{- define "crdsync.withLabels" -}}
{{- mergeOverwrite (dict) (first . | default dict) (last . | fromYaml) | toYaml -}}
{{- end -}}

{{/* An argument or a variable's value, in which the kubelet would otherwise expand $(NAME) and $$. */}}
{{- define "crdsync.literal" -}}
{{- replace "$" "$$" . | toJson -}}
{{- end -}}

{{/* What the two containers share. Takes a list of the root context, and .Values.agent or .Values.guard. */}}
{{- define "crdsync.container" -}}
{{- $root := first . -}}
{{- with $root.Values.image -}}
image: {{ printf "%s:%s%s" .repository (.tag | default $root.Chart.AppVersion) (empty .digest | ternary "" (printf "@%s" .digest)) | quote }}
imagePullPolicy: {{ .pullPolicy }}
{{- end }}
{{- with (last .).resources }}
resources: {{ toJson . }}
{{- end }}
securityContext:
  allowPrivilegeEscalation: false
  capabilities:
    drop: [ALL]
  readOnlyRootFilesystem: true
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
terminationMessagePolicy: FallbackToLogsOnError
{{- end -}}

{{/* What the two pods share. Takes the same list. */}}
{{- define "crdsync.pod" -}}
{{- with (first .).Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- range $field, $value := pick (last .) "affinity" "nodeSelector" "priorityClassName" "tolerations" }}
{{- if $value }}
{{ $field }}: {{ toJson $value }}
{{- end }}
{{- end }}
{{- end -}}
