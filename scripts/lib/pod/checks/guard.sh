# shellcheck shell=bash
# deploy/guard behind its Service, as docs/guard.md installs it.

pods=/api/v1/namespaces/crdsync-system/pods
name=widgets.guarded.example.com
crd=/apis/apiextensions.k8s.io/v1/customresourcedefinitions/$name
without_color='(.spec.versions[0] | fields) = {size: {type: "integer"}}'

# apply_crd JQ_FILTER
apply_crd() {
  widget_crd guarded.example.com "$1" | kubectl apply --server-side --filename - >/dev/null
}

# is_denied TEXT COMMAND...: by the guard, with that text.
is_denied() {
  local output
  ! output=$("${@:2}" 2>&1) && [[ $output == *'"guard.crdsync.io" denied'*"$1"* ]] && return
  echo "$output"
  return 1
}

check_verdicts() {
  apply_crd .
  kubectl apply --kustomize deploy/namespace >/dev/null
  kubectl apply --kustomize deploy/examples/guard >/dev/null
  expect "both replicas of the guard become ready" is_rolled_out crdsync-system crdsync-guard
  create_blue_widget guarded.example.com
  expect "the guard admits a new field" apply_crd '(.spec.versions[0] | fields).size = {type: "integer"}'
  expect_now "it denies dropping a field in use" is_denied default/blue apply_crd "$without_color"
  expect_now "it denies deleting a CRD that has objects" is_denied confirm-deletion kubectl delete crd "$name"
  expect_now "it admits an accepted loss" apply_crd "$without_color"' | .metadata.annotations["crdsync.io/accept"] = ".spec.color"'
  expect_now "and has made a backup" holds /api/v1/namespaces/crdsync-system/secrets 'any(.items[]; .metadata.labels["crdsync.io/backup"])'
}

# write_until_stopped POD_PATH...: changes the CRD's spec again and again, and fails if one write does.
write_until_stopped() {
  local pod deadline=$((SECONDS + 600))
  for pod in "$@"; do
    until has_stopped "$pod"; do
      ((SECONDS < deadline)) || return 1
      merge_patch "$crd" "{\"spec\": {\"names\": {\"categories\": [\"at$SECONDS\"]}}}" || return 1
      sleep 1
    done
  done
}

check_restart() {
  local old pod
  mapfile -t old < <(get "$pods" "\"$pods/\" + .items[].metadata.name")
  ((${#old[@]} == 2)) || die "failed: the guard has two pods"
  for pod in "${old[@]}"; do keep_pod "$pod"; done
  kubectl --namespace crdsync-system rollout restart deployment/crdsync-guard >/dev/null
  expect_now "a rolling restart of the guard refuses no write" write_until_stopped "${old[@]}"
  for pod in "${old[@]}"; do exited_with_0 "$pod" || die "failed: the guard's old pods exit with 0"; done
  echo "ok: its old pods exit with 0"
  expect_now "its new pods deny too" is_denied confirm-deletion kubectl delete crd "$name"
}

check_verdicts
check_restart
kubectl delete --kustomize deploy/examples/guard >/dev/null
