# Adds crdsync to the one Deployment of the kustomization that uses this component, and gives that Deployment's
# ServiceAccount the permissions. That kustomization also sets `namespace` and generates crdsync-settings.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - ../rbac
patches:
  - path: container.yaml
    target:
      kind: Deployment
replacements:
  - source:
      kind: Deployment
      fieldPath: spec.template.spec.serviceAccountName
    targets:
      - select: {kind: ClusterRoleBinding, name: crdsync-agent}
        fieldPaths: [subjects.0.name]
      - select: {kind: RoleBinding, name: crdsync-agent}
        fieldPaths: [subjects.0.name]
  # Names the roles crdsync-DEPLOYMENT, so that two controllers don't overwrite each other's.
  - source:
      kind: Deployment
      fieldPath: metadata.name
    targets:
      - select: {kind: ClusterRole, name: crdsync-agent}
        options: {delimiter: "-", index: 1}
      - select: {kind: Role, name: crdsync-agent}
        options: {delimiter: "-", index: 1}
      - select: {kind: ClusterRoleBinding, name: crdsync-agent}
        fieldPaths: [metadata.name, roleRef.name]
        options: {delimiter: "-", index: 1}
      - select: {kind: RoleBinding, name: crdsync-agent}
        fieldPaths: [metadata.name, roleRef.name]
        options: {delimiter: "-", index: 1}
