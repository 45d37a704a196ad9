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
          # A placeholder that needs no second image.
          image: crdsync
          command: [sleep, infinity]
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
            runAsNonRoot: true
            seccompProfile:
              type: RuntimeDefault
