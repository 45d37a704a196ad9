apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: shop
resources:
  - ../controller
components:
  - ../../sidecar
  - ../../components/api-groups
configMapGenerator:
  - name: crdsync-settings
    literals:
      - CRDSYNC_REPO=https://git.example.com/shop.git
      - CRDSYNC_REF=main
      - CRDSYNC_PATH=crds
      - CRDSYNC_NAME=shop
images:
  - name: crdsync
    newName: registry.example.com/crdsync
    newTag: 0.2.0
