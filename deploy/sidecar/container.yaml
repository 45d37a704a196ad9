apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      initContainers:
        - name: crdsync
          image: crdsync
          # Makes it a sidecar: the next container starts once the startup probe passes.
          restartPolicy: Always
          # The pod's ports are shared, and controllers tend to take 8080 and 8081.
          args: [run, "--listen=:8690"]
          ports:
            - name: crdsync
              containerPort: 8690
          # Ten minutes. After that the kubelet restarts crdsync, and the controller goes on waiting.
          startupProbe:
            httpGet:
              path: /readyz
              port: crdsync
            periodSeconds: 1
            failureThreshold: 600
          livenessProbe:
            httpGet:
              path: /healthz
              port: crdsync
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
