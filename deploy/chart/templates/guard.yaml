{{- if .Values.guard.enabled }}
{{- $guard := .Values.guard }}
{{- $volumes := $guard.extraVolumes | default list }}
{{- $mounts := $guard.extraVolumeMounts | default list }}
{{- if $guard.certManager.enabled }}
  {{- $volumes = prepend $volumes (dict "name" "tls" "secret" (dict "secretName" "crdsync-guard-tls")) }}
  {{- $mounts = prepend $mounts (dict "name" "tls" "mountPath" "/etc/crdsync/tls" "readOnly" true) }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "crdsync.guard.metadata" . | nindent 2 }}
spec:
  replicas: {{ int $guard.replicas }}
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  selector:
    matchLabels:
      {{- include "crdsync.guard.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "crdsync.withLabels" (list $guard.podLabels (include "crdsync.guard.selector" .)) | nindent 8 }}
      {{- with $guard.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: crdsync-guard
      {{- with include "crdsync.pod" (list . $guard) }}{{ trim . | nindent 6 }}{{ end }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "crdsync.guard.selector" . | nindent 14 }}
      containers:
        - name: crdsync
          {{- include "crdsync.container" (list . $guard) | nindent 10 }}
          args:
            - guard
            - --listen=:8443
            - --webhook-configuration=crdsync-guard
            {{- if $guard.certManager.enabled }}
            - --tls-cert-file=/etc/crdsync/tls/tls.crt
            - --tls-key-file=/etc/crdsync/tls/tls.key
            {{- end }}
            {{- if $guard.warnOnly }}
            - --warn-only
            {{- end }}
            {{- range $guard.extraArgs }}
            - {{ toJson . }}
            {{- end }}
          {{- with $guard.extraEnv }}
          env: {{ toJson . }}
          {{- end }}
          ports:
            - name: https
              containerPort: 8443
          readinessProbe:
            httpGet:
              path: /readyz
              port: https
              scheme: HTTPS
            periodSeconds: 2
          livenessProbe:
            httpGet:
              path: /healthz
              port: https
              scheme: HTTPS
            initialDelaySeconds: 30
            timeoutSeconds: 5
          # Requests keep coming until every node has taken the pod out of the Service. The last may take 30 s.
          lifecycle:
            preStop:
              exec:
                command: [sleep, "35"]
          {{- with $mounts }}
          volumeMounts: {{ toJson . }}
          {{- end }}
      {{- with $volumes }}
      volumes: {{ toJson . }}
      {{- end }}
      terminationGracePeriodSeconds: 45
---
apiVersion: v1
kind: Service
metadata:
  {{- include "crdsync.guard.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "crdsync.guard.selector" . | nindent 4 }}
  ports:
    - name: https
      port: 443
      targetPort: https
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "crdsync.guard.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "crdsync.guard.selector" . | nindent 6 }}
{{- end }}
