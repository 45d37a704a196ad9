# Gives the guard a certificate from cert-manager, in place of its own.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - certificate.yaml
patches:
  - target:
      kind: Deployment
      name: crdsync-guard
    patch: |-
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --tls-cert-file=/etc/crdsync/tls/tls.crt
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --tls-key-file=/etc/crdsync/tls/tls.key
      - op: add
        path: /spec/template/spec/containers/0/volumeMounts
        value: [{name: tls, mountPath: /etc/crdsync/tls, readOnly: true}]
      - op: add
        path: /spec/template/spec/volumes
        value: [{name: tls, secret: {secretName: crdsync-guard-tls}}]
  - target:
      kind: ValidatingWebhookConfiguration
      name: crdsync-guard
    patch: |-
      - op: add
        path: /metadata/annotations
        value: {cert-manager.io/inject-ca-from: crdsync-system/crdsync-guard}
