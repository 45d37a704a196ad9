{{- if .Values.alerts.enabled }}
{{- /* files/alerts.yaml is a copy of deploy/alerts/rules.yaml. It has a group for each part. */}}
{{- range $group := (.Files.Get "files/alerts.yaml" | fromYaml).groups }}
{{- $ofGuard := eq $group.name "crdsync-guard" }}
{{- if ternary $.Values.guard.enabled (include "crdsync.agent.enabled" $) $ofGuard }}
{{- $metadata := include (ternary "crdsync.guard.metadata" "crdsync.agent.metadata" $ofGuard) $ | fromYaml }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $metadata.name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "crdsync.withLabels" (list $.Values.alerts.labels (toYaml $metadata.labels)) | nindent 4 }}
spec:
  groups:
    {{- toYaml (list $group) | nindent 4 }}
{{- end }}
{{- end }}
{{- end }}
