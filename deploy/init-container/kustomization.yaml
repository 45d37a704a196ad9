# Like ../sidecar, but crdsync applies the source once and exits before the controller starts.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
components:
  - ../sidecar
patches:
  - target:
      kind: Deployment
    patch: |-
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: any
      spec:
        template:
          spec:
            initContainers:
              - name: crdsync
                args: [apply]
                # A one-shot command can't spend an accept, so one in the settings would stand for ever.
                env:
                  - name: CRDSYNC_ACCEPT
                    value: ""
                restartPolicy: null
                ports: null
                startupProbe: null
                livenessProbe: null
