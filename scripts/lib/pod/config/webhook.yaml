# A component that turns the placeholder controller into a conversion webhook. Python comes from the node, which runs
# the same Debian as the image.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: Deployment}
    patch: |-
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: any}
      spec:
        template:
          spec:
            containers:
              - name: controller
                command: [catatonit, --, python3, /webhook/webhook.py, /webhook/server.crt, /webhook/server.key, "9443", 0.0.0.0]
                ports: [{name: webhook, containerPort: 9443}]
                readinessProbe: {tcpSocket: {port: webhook}}
                volumeMounts:
                  - {name: usr, mountPath: /usr, readOnly: true}
                  - {name: webhook, mountPath: /webhook, readOnly: true}
            volumes:
              - {name: usr, hostPath: {path: /usr}}
              - {name: webhook, hostPath: {path: /srv/webhook}}
