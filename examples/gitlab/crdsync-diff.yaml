# Include this file in .gitlab-ci.yml. It needs the variables CRDSYNC_IMAGE (your build of the image), KUBECONFIG (of
# type File, for the read-only account) and COMMENT_TOKEN (a project access token with the scope `api`).
.crdsync:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    # Give the same settings as the agent has. Each flag of crdsync has such a variable.
    CRDSYNC_PATH: crds
    CRDSYNC_NAMESPACE: crdsync-system
    CRDSYNC_NAME: shop

# The crdsync image has no git, so this job hands it the merged result, or else the list of conflicts.
crdsync-prepare:
  extends: .crdsync
  image: python:3
  variables:
    GIT_DEPTH: "0"
  script:
    - |
      rm -rf .crdsync && mkdir .crdsync
      # The pipeline of a fork has the fork as its origin, so the target branch is fetched from the target's project.
      target="${CI_REPOSITORY_URL%"$CI_PROJECT_PATH.git"}$CI_MERGE_REQUEST_PROJECT_PATH.git"
      git init --quiet --initial-branch=merged .crdsync/merged
      cd .crdsync/merged
      git fetch --quiet --no-tags "$CI_PROJECT_DIR" "$CI_COMMIT_SHA:refs/heads/source"
      case "$CI_MERGE_REQUEST_EVENT_TYPE" in
        merged_result | merge_train)
          git branch base "$CI_MERGE_REQUEST_TARGET_BRANCH_SHA"
          git checkout --quiet -B merged source
          ;;
        *)
          git fetch --quiet --no-tags "$target" "refs/heads/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME:refs/heads/base"
          git checkout --quiet -B merged base
          if ! git -c user.name=crdsync -c user.email=crdsync@invalid merge --no-ff --no-edit source; then
            git diff --name-only --diff-filter=U | grep . >../conflicts
          fi
          ;;
      esac
      git diff --no-renames --name-only base merged >../changed
      # The artifact has only the two commits, without their history.
      git init --quiet --bare --initial-branch=merged ../merged.git
      git -C ../merged.git fetch --quiet --no-tags --depth=1 "$PWD" merged:merged base:base
      cd .. && rm -rf merged
  artifacts:
    paths: [.crdsync/]
    access: developer
    expire_in: 1 day

crdsync-diff:
  extends: .crdsync
  needs: [crdsync-prepare]
  image:
    name: $CRDSYNC_IMAGE
    entrypoint: [""]
  script:
    - |
      code=0
      if [ -f .crdsync/conflicts ]; then
        code=2
        printf '### ❌ crdsync: merge conflict\n\nThere is no merged result to check. Resolve the conflicts in these files:\n\n'
        sed 's/^/    /' .crdsync/conflicts
      elif [ -n "${KUBECONFIG:-}" ]; then
        crdsync diff --repo .crdsync/merged.git --kubeconfig "$KUBECONFIG" -o markdown || code=$?
      elif echo "${CRDSYNC_VALUES:-}" | tr ',' '\n' | sed 's|^ *||; s|^\./||' | grep -qFxf .crdsync/changed; then
        # Both revisions would be rendered with the same file.
        code=2
        printf '### ❌ crdsync: the check did not run\n\nA change to a file of CRDSYNC_VALUES can be checked only with a KUBECONFIG.\n'
      else
        printf '> **No cluster was checked.** This pipeline has no KUBECONFIG, so crdsync compared the merged result with the\n'
        printf '> target branch. Every breaking change counts, even if it would harm no live object.\n\n'
        crdsync diff --repo .crdsync/merged.git --base base -o markdown || code=$?
      fi >crdsync-report.md
      cat crdsync-report.md
      # 0 is no change and 1 a change that would be applied; 2 is an error and 3 a change that would be held.
      test "$code" -le 1
  artifacts:
    when: always
    paths: [crdsync-report.md]

# The verdict is that of crdsync-diff, whose log has the report too. A note that can't be written blocks no merge.
crdsync-note:
  extends: .crdsync
  needs: [crdsync-diff]
  when: always
  allow_failure: true
  image: python:3
  script:
    - |
      python3 -I - <<'PYTHON'
      import itertools, json, os, pathlib, sys, urllib.request

      env = os.environ
      if not env.get("COMMENT_TOKEN"):
          sys.exit("This pipeline has no COMMENT_TOKEN. The report is in the log of crdsync-diff.")

      def call(method, path, body=None):
          headers = {"PRIVATE-TOKEN": env["COMMENT_TOKEN"], "Content-Type": "application/json"}
          data = json.dumps({"body": body}).encode() if body else None
          with urllib.request.urlopen(urllib.request.Request(env["CI_API_V4_URL"] + path, data, headers, method=method), timeout=60) as reply:
              return json.load(reply)

      marker = f"<!-- crdsync-diff {env['CI_JOB_NAME']} -->"
      report = pathlib.Path("crdsync-report.md")
      text = report.read_text(encoding="utf-8", errors="replace") if report.exists() else ""
      if "### " not in text:
          text = "### ❌ crdsync: the check did not run\n\nThe pipeline's log has the reason."
      notes = f"/projects/{env['CI_MERGE_REQUEST_PROJECT_ID']}/merge_requests/{env['CI_MERGE_REQUEST_IID']}/notes"
      me = call("GET", "/user")["id"]
      pages = (call("GET", f"{notes}?sort=asc&per_page=100&page={page}") for page in itertools.count(1))
      for note in itertools.chain.from_iterable(itertools.takewhile(bool, pages)):
          if note["author"]["id"] == me and note["body"].startswith(marker):
              call("PUT", f"{notes}/{note['id']}", f"{marker}\n{text}")
              break
      else:
          call("POST", notes, f"{marker}\n{text}")
      PYTHON
