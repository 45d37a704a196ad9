# What crdsync needs to manage CRDs, and no more. Shared by the agent, the sidecar and the init container.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - cluster-role.yaml
  - role.yaml
# Components find the two roles by this label, whatever they are named.
labels:
  - pairs:
      app.kubernetes.io/name: crdsync
