name: crdsync diff
description: Shows what merging a pull request would do to your CRDs and their objects, and fails if it would harm them.
branding:
  icon: shield
  color: blue

inputs:
  path:
    description: The folder in the repository that holds the manifests. The default is the whole repository.
    default: ""
  name:
    description: The name of the set, as the agent has it.
    default: ""
  namespace:
    description: The namespace of the set, as the agent has it.
    default: ""
  flags:
    description: More flags for `crdsync diff`. Write one flag on each line, followed by its value without quotes.
    default: ""
  kubeconfig:
    description: The content of a kubeconfig. With no kubeconfig, the action compares with the base branch.
    default: ""
  kubeconfig-file:
    description: The path of a kubeconfig that an earlier step wrote, in place of `kubeconfig`.
    default: ""
  program:
    description: The name or path of a crdsync that is installed on the runner.
    default: ""
  image:
    description: A crdsync image to run with Docker. With neither `program` nor `image`, a Debian runner downloads the release archive.
    default: ""
  token:
    description: The token that fetches the repository and writes the comment.
    default: ${{ github.token }}
  marker:
    description: A name that tells this comment from those of other uses. The default follows from the workflow, the job, the path and the set.
    default: ""

outputs:
  verdict:
    description: One of unchanged, safe, warning, held and error.
    value: ${{ steps.diff.outputs.verdict }}
  compared-with:
    description: Either cluster or base.
    value: ${{ steps.diff.outputs.compared-with }}

runs:
  using: composite
  steps:
    - id: diff
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/scripts/ci/github-diff"
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        INPUT_PATH: ${{ inputs.path }}
        INPUT_NAME: ${{ inputs.name }}
        INPUT_NAMESPACE: ${{ inputs.namespace }}
        INPUT_FLAGS: ${{ inputs.flags }}
        INPUT_KUBECONFIG: ${{ inputs.kubeconfig }}
        INPUT_KUBECONFIG_FILE: ${{ inputs.kubeconfig-file }}
        INPUT_PROGRAM: ${{ inputs.program }}
        INPUT_IMAGE: ${{ inputs.image }}
        INPUT_TOKEN: ${{ inputs.token }}
        INPUT_MARKER: ${{ inputs.marker }}
