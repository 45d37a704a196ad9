# Copy this file to .github/workflows/, and put the repository that holds crdsync in place of your-org/crdsync.
# It needs the variable CRDSYNC_IMAGE (your build of the image) and the secret KUBECONFIG_READ_ONLY.
# Forks and Dependabot don't get that secret, so their pull requests are compared with the base branch.
name: CRD diff
# There is no filter on paths, because a kustomize base or a values file in another folder can change a CRD too.
on: [pull_request, merge_group]
permissions:
  contents: read
  pull-requests: write
concurrency:
  group: crdsync-${{ github.event.pull_request.number || github.sha }}
  cancel-in-progress: true
jobs:
  diff:
    runs-on: ubuntu-latest
    steps:
      # The action fetches the merged result by itself, so the job needs no checkout.
      - uses: your-org/crdsync@v0.2.0
        with:
          image: ${{ vars.CRDSYNC_IMAGE }}
          kubeconfig: ${{ secrets.KUBECONFIG_READ_ONLY }}
          # Give the same path, namespace and name as the agent has.
          path: crds
          namespace: crdsync-system
          name: shop
