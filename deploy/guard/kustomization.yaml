# The admission webhook. ../examples/guard shows an overlay that names the image.
# Its Namespace is in ../namespace.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: crdsync-system
resources:
  - rbac.yaml
  - deployment.yaml
  - webhook.yaml
