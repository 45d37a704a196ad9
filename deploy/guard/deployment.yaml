apiVersion: apps/v1
kind: Deployment
metadata:
  name: crdsync-guard
  labels:
    app.kubernetes.io/name: crdsync-guard
spec:
  replicas: 2
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: crdsync-guard
  template:
    metadata:
      labels:
        app.kubernetes.io/name: crdsync-guard
    spec:
      serviceAccountName: crdsync-guard
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: crdsync-guard
      containers:
        - name: crdsync
          image: crdsync
          args: [guard, "--listen=:8443", --webhook-configuration=crdsync-guard]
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
          resources:
            requests:
              cpu: 50m
              memory: 64Mi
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
      terminationGracePeriodSeconds: 45
---
apiVersion: v1
kind: Service
metadata:
  name: crdsync-guard
  labels:
    app.kubernetes.io/name: crdsync-guard
spec:
  selector:
    app.kubernetes.io/name: crdsync-guard
  ports:
    - name: https
      port: 443
      targetPort: https
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: crdsync-guard
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: crdsync-guard
