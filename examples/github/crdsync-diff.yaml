# Copy to .github/workflows/. It needs the variable CRDSYNC_IMAGE (your build of the image) and the secret
# KUBECONFIG_READ_ONLY. Pull requests from forks get neither the secret nor permission to comment.
name: CRD diff
on:
  pull_request:
    paths: ["crds/**"]
permissions:
  contents: read
  pull-requests: write
concurrency:
  group: crdsync-${{ github.event.pull_request.number }}
  cancel-in-progress: true
jobs:
  diff:
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    steps:
      # This is the pull request merged into its base.
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Compare with the cluster
        id: diff
        env:
          IMAGE: ${{ vars.CRDSYNC_IMAGE }}
          KUBECONFIG_CONTENT: ${{ secrets.KUBECONFIG_READ_ONLY }}
        run: |
          printf '%s' "$KUBECONFIG_CONTENT" >"$RUNNER_TEMP/kubeconfig"
          code=0
          # Give the same --name, --namespace and --prune as the agent has.
          docker run --rm -v "$PWD:/repo:ro" -v "$RUNNER_TEMP/kubeconfig:/kubeconfig:ro" "$IMAGE" \
            diff --repo /repo --path crds --kubeconfig /kubeconfig --namespace crdsync-system --name shop \
            -o markdown >"$RUNNER_TEMP/comment.md" || code=$?
          echo "code=$code" >>"$GITHUB_OUTPUT"
      - name: Post or update the comment
        env:
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.pull_request.html_url }}
        run: gh pr comment "$PULL_REQUEST" --edit-last --create-if-none --body-file "$RUNNER_TEMP/comment.md"
      # 0 is no change and 1 a safe one; 2 is an error and 3 a change that would be held.
      - name: Fail unless it is safe
        env:
          CODE: ${{ steps.diff.outputs.code }}
        run: test "$CODE" -le 1
