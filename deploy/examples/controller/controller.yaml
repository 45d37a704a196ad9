apiVersion: v1
kind: ServiceAccount
metadata:
  name: shop-controller
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop-controller
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: shop-controller
  template:
    metadata:
      labels:
        app.kubernetes.io/name: shop-controller
    spec:
      serviceAccountName: shop-controller
      containers:
        - name: controller
          # A placeholder that needs no second image. As process 1, it would ignore SIGTERM without the trap.
          image: crdsync
          command: [sh, -c, "trap 'exit 0' TERM; sleep infinity & wait"]
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
            runAsNonRoot: true
            seccompProfile:
              type: RuntimeDefault
