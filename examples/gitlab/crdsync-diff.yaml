# Include in .gitlab-ci.yml. It needs the variables CRDSYNC_IMAGE (your build of the image), KUBECONFIG (of type
# File, for the read-only account) and COMMENT_TOKEN (a project access token with the scope `api`).
.crdsync:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      changes: ["crds/**/*"]

crdsync-diff:
  extends: .crdsync
  image:
    name: $CRDSYNC_IMAGE
    entrypoint: [""]
  script:
    # 0 is no change and 1 a safe one; 2 is an error and 3 a change that would be held.
    # Give the same --name, --namespace and --prune as the agent has.
    - crdsync diff --repo . --path crds --namespace crdsync-system --name shop -o markdown >comment.md || test $? -eq 1
  artifacts:
    when: always
    paths: [comment.md]

crdsync-comment:
  extends: .crdsync
  needs: [crdsync-diff]
  when: always
  image: buildpack-deps:stable-curl
  script:
    - >
      curl --fail-with-body --silent --show-error --header "PRIVATE-TOKEN: $COMMENT_TOKEN"
      --data-urlencode body@comment.md
      "$CI_API_V4_URL/projects/$CI_MERGE_REQUEST_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/notes"
