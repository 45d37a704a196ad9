{{- if and .Values.guard.enabled .Values.guard.certManager.enabled }}
# A CA of its own keeps the bundle valid while the replicas take up a renewed certificate.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: crdsync-guard-root
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "crdsync.guard.labels" . | nindent 4 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: crdsync-guard-ca
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "crdsync.guard.labels" . | nindent 4 }}
spec:
  isCA: true
  commonName: crdsync-guard-ca
  duration: 87600h
  secretName: crdsync-guard-ca
  privateKey:
    rotationPolicy: Never
  issuerRef:
    name: crdsync-guard-root
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: crdsync-guard
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "crdsync.guard.labels" . | nindent 4 }}
spec:
  ca:
    secretName: crdsync-guard-ca
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: crdsync-guard
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "crdsync.guard.labels" . | nindent 4 }}
spec:
  dnsNames: [crdsync-guard.{{ .Release.Namespace }}.svc]
  secretName: crdsync-guard-tls
  issuerRef:
    name: crdsync-guard
{{- end }}
