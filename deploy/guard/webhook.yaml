# In an emergency: kubectl delete validatingwebhookconfiguration crdsync-guard
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: crdsync-guard
webhooks:
  - name: guard.crdsync.io
    admissionReviewVersions: [v1]
    # The guard adds the path, which holds its token, and the CA bundle.
    clientConfig:
      service:
        # kustomize adds the Service's namespace. One that stood here would stay when an overlay moves it.
        name: crdsync-guard
    rules:
      - apiGroups: [apiextensions.k8s.io]
        apiVersions: [v1]
        resources: [customresourcedefinitions]
        operations: [UPDATE, DELETE]
        scope: Cluster
    matchConditions:
      - name: deletes-or-changes-the-spec
        expression: request.operation == 'DELETE' || object.metadata.generation != oldObject.metadata.generation
    # With Ignore, a check that takes too long would let harm through.
    failurePolicy: Fail
    sideEffects: NoneOnDryRun
    timeoutSeconds: 30
