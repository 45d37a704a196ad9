# The standalone agent. ../examples/agent shows an overlay that names the source and the image.
# Its Namespace is in ../namespace.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: crdsync-system
resources:
  - service-account.yaml
  - ../rbac
  - deployment.yaml
# Each flag has a variable. The generated name changes with the content, which rolls the pod.
configMapGenerator:
  - name: crdsync-settings
    literals:
      - CRDSYNC_REPO=
