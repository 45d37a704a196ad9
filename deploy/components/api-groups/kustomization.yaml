# An example to copy: put the groups of your own CRDs in place of example.com.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target:
      kind: ClusterRole
      labelSelector: app.kubernetes.io/name=crdsync
    # Checking a CRD change takes list and watch. Migrating takes get and patch too. Applying objects from git takes
    # all five. Add delete to prune such objects.
    patch: |-
      - op: add
        path: /rules/-
        value:
          apiGroups: [example.com]
          resources: ["*"]
          verbs: [get, list, watch, create, patch]
