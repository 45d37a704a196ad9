{{- if .Values.guard.enabled }}
# In an emergency: kubectl delete validatingwebhookconfiguration crdsync-guard
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: crdsync-guard
  labels:
    {{- include "crdsync.guard.labels" . | nindent 4 }}
  {{- if .Values.guard.certManager.enabled }}
  annotations:
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/crdsync-guard
  {{- end }}
webhooks:
  - name: guard.crdsync.io
    admissionReviewVersions: [v1]
    # The guard adds the path, which holds its token, and the CA bundle. An upgrade keeps both only because the chart
    # names neither, not even as empty.
    clientConfig:
      service:
        name: crdsync-guard
        namespace: {{ .Release.Namespace | quote }}
    rules:
      - apiGroups: [apiextensions.k8s.io]
        apiVersions: [v1]
        resources: [customresourcedefinitions]
        operations: [UPDATE, DELETE]
        scope: Cluster
    matchConditions:
      - name: deletes-or-changes-the-spec
        expression: request.operation == 'DELETE' || object.metadata.generation != oldObject.metadata.generation
    # With Ignore, a check that takes too long lets harm through. A guard that only warns does that anyway.
    failurePolicy: {{ if .Values.guard.warnOnly }}Ignore{{ else }}Fail{{ end }}
    sideEffects: NoneOnDryRun
    timeoutSeconds: 30
{{- end }}
