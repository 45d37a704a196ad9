{{- if include "crdsync.agent.enabled" . }}
{{- $agent := .Values.agent }}
{{- /*
The settings are in the pod, not in a ConfigMap, so that an old pod keeps its own while a new ref is held.
*/}}
{{- $settings := dict
  "REPO" $agent.repo "REF" $agent.ref "PATH" $agent.path "CHART" $agent.chart "CHART_VERSION" $agent.chartVersion
  "NAME" (include "crdsync.agent.set" .) "INTERVAL" $agent.interval "PRUNE" (and $agent.prune "true")
  "GIT_USERNAME" $agent.git.username "CACHE_DIR" "/var/cache/crdsync" }}
{{- range $setting, $key := dict
  "GIT_TOKEN_FILE" $agent.git.tokenKey "GIT_CA_FILE" $agent.git.caKey
  "GIT_SSH_KEY" $agent.git.sshKey "GIT_KNOWN_HOSTS" $agent.git.knownHostsKey }}
  {{- if $key }}{{ $_ := set $settings $setting (printf "/etc/crdsync/git/%s" $key) }}{{ end }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "crdsync.agent.metadata" . | nindent 2 }}
spec:
  replicas: {{ int $agent.replicas }}
  selector:
    matchLabels:
      {{- include "crdsync.agent.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "crdsync.withLabels" (list $agent.podLabels (include "crdsync.agent.selector" .)) | nindent 8 }}
      {{- with $agent.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "crdsync.agent.name" . }}
      {{- with include "crdsync.pod" (list . $agent) }}{{ trim . | nindent 6 }}{{ end }}
      containers:
        - name: crdsync
          {{- include "crdsync.container" (list . $agent) | nindent 10 }}
          args:
            - run
            - --listen=:8080
            {{- range $agent.exclude }}
            - {{ include "crdsync.literal" (printf "--exclude=%s" .) }}
            {{- end }}
            {{- range $agent.accept }}
            - {{ include "crdsync.literal" (printf "--accept=%s" .) }}
            {{- end }}
            {{- range $agent.extraArgs }}
            - {{ toJson . }}
            {{- end }}
          env:
            {{- range $setting, $value := $settings }}
            {{- if $value }}
            - name: CRDSYNC_{{ $setting }}
              value: {{ include "crdsync.literal" $value }}
            {{- end }}
            {{- end }}
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            {{- range $agent.extraEnv }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - name: http
              containerPort: 8080
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            periodSeconds: 5
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            timeoutSeconds: 5
          volumeMounts:
            - name: crdsync-cache
              mountPath: /var/cache/crdsync
            {{- if $agent.git.secretName }}
            - name: crdsync-git
              mountPath: /etc/crdsync/git
              readOnly: true
            {{- end }}
            {{- range $agent.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - name: crdsync-cache
          emptyDir: {}
        {{- with $agent.git.secretName }}
        - name: crdsync-git
          secret:
            secretName: {{ quote . }}
        {{- end }}
        {{- range $agent.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
---
# For metrics, and for a git server's push hook.
apiVersion: v1
kind: Service
metadata:
  {{- include "crdsync.agent.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "crdsync.agent.selector" . | nindent 4 }}
  ports:
    - name: http
      port: 8080
      targetPort: http
{{- end }}
