# Registers a guard that listens on loopback, for the throwaway control plane, which runs no pods.
# A real cluster takes deploy/guard instead.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: crdsync-tour
webhooks:
  - name: guard.crdsync.io
    admissionReviewVersions: [v1]
    # The guard adds the path, which holds its token, and the CA bundle.
    clientConfig:
      url: https://127.0.0.1:8443
    rules:
      - apiGroups: [apiextensions.k8s.io]
        apiVersions: [v1]
        resources: [customresourcedefinitions]
        operations: [UPDATE, DELETE]
        scope: Cluster
    matchConditions:
      - name: only-the-tours-crd
        expression: oldObject.metadata.name == 'widgets.example.com'
      - name: deletes-or-changes-the-spec
        expression: request.operation == 'DELETE' || object.metadata.generation != oldObject.metadata.generation
    failurePolicy: Fail
    sideEffects: NoneOnDryRun
    timeoutSeconds: 30
