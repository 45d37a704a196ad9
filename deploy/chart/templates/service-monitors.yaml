{{- $monitor := .Values.serviceMonitor }}
{{- if and $monitor.enabled (include "crdsync.agent.enabled" .) }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "crdsync.agent.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "crdsync.withLabels" (list $monitor.labels (include "crdsync.agent.labels" .)) | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "crdsync.agent.selector" . | nindent 6 }}
  endpoints:
    - port: http
      path: /metrics
      {{- with $monitor.interval }}
      interval: {{ quote . }}
      {{- end }}
{{- end }}
{{- if and $monitor.enabled .Values.guard.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: crdsync-guard
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "crdsync.withLabels" (list $monitor.labels (include "crdsync.guard.labels" .)) | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "crdsync.guard.selector" . | nindent 6 }}
  endpoints:
    - port: https
      path: /metrics
      scheme: https
      {{- with $monitor.interval }}
      interval: {{ quote . }}
      {{- end }}
      tlsConfig:
        serverName: crdsync-guard.{{ .Release.Namespace }}.svc
        ca:
          secret:
            {{- if .Values.guard.certManager.enabled }}
            name: crdsync-guard-tls
            key: ca.crt
            {{- else }}
            # The guard's own certificate is self-signed.
            name: crdsync-guard
            key: tls.crt
            {{- end }}
{{- end }}
