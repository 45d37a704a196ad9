apiVersion: apps/v1
kind: Deployment
metadata:
  name: crdsync
  labels:
    app.kubernetes.io/name: crdsync
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: crdsync
  template:
    metadata:
      labels:
        app.kubernetes.io/name: crdsync
    spec:
      serviceAccountName: crdsync
      containers:
        - name: crdsync
          image: crdsync
          args: [run, "--listen=:8080"]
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
          envFrom:
            - configMapRef:
                name: crdsync-settings
          env:
            - name: CRDSYNC_CACHE_DIR
              value: /var/cache/crdsync
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
          resources:
            requests:
              cpu: 10m
              memory: 64Mi
            # Leaves room for kustomize, which runs in the same container.
            limits:
              memory: 512Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
            readOnlyRootFilesystem: true
            runAsNonRoot: true
            seccompProfile:
              type: RuntimeDefault
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - name: crdsync-cache
              mountPath: /var/cache/crdsync
            - name: crdsync-git
              mountPath: /etc/crdsync/git
              readOnly: true
      volumes:
        - name: crdsync-cache
          emptyDir: {}
        # Only a private repository needs it.
        - name: crdsync-git
          secret:
            secretName: crdsync-git
            optional: true
