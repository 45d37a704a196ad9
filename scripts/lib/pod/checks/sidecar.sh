# shellcheck shell=bash
# The life of a controller's pod with deploy/sidecar, as docs/sidecar.md tells it.

pods=/api/v1/namespaces/shop/pods
crd=/apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.shop.example.com
widget=/apis/shop.example.com/v1/namespaces/default/widgets/blue
fields='.spec.versions[0].schema.openAPIV3Schema.properties.spec.properties'

is_waiting() {
  holds "$1" '.status | (.initContainerStatuses[0] | .state.running and (.started | not)) and
    (.containerStatuses[0] | .state.waiting.reason == "PodInitializing" and .restartCount == 0)'
}

is_undisturbed() {
  holds "$1" '.metadata.deletionTimestamp == null and
    ([.status | .initContainerStatuses[], .containerStatuses[]] | all(.ready and .restartCount == 0))'
}

check_start() {
  commit_widget_crd shop
  printf 503 >"${git_dir:?}/fault"
  make_overlay shop
  kubectl label namespace shop pod-security.kubernetes.io/enforce=restricted >/dev/null
  kubectl apply --kustomize shop >/dev/null
  expect "the sidecar starts under the restricted Pod Security level" \
    holds "$pods" '.items[0].status.initContainerStatuses[0].state.running'
  old=$pods/$(get "$pods" '.items[0].metadata.name')
  expect "while git is down, its log says why it waits" has_logged "$old" crdsync 503
  expect_now "the controller does not start meanwhile" throughout 20 is_waiting "$old"
  expect_now "and there is no CRD" is_absent "$crd"

  rm "$git_dir/fault"
  expect "once git answers, the Deployment becomes available" is_rolled_out shop shop-controller
  local established
  established=$(get "$crd" '.status.conditions[] | select(.type == "Established" and .status == "True").lastTransitionTime')
  expect_now "the controller started only once its CRD was established" \
    holds "$old" ".status.containerStatuses[0].state.running.startedAt >= \"$established\""
  expect "the record names the commit" has_applied shop main
}

check_commit() {
  commit_widget_crd shop '(.spec.versions[0] | fields).size = {type: "integer"}'
  expect "a new commit is applied" has_applied shop main
  expect_now "the CRD has its new field" holds "$crd" "$fields.size"
}

old_serves_and_new_waits() {
  is_undisturbed "$old" && is_waiting "$new"
}

check_held_rollout() {
  create_blue_widget shop.example.com
  git -C "${repo:?}" switch --quiet --create release
  commit_widget_crd shop '(.spec.versions[0] | fields) = {size: {type: "integer"}}'
  git -C "$repo" tag v2
  git -C "$repo" switch --quiet main
  sed -i 's/CRDSYNC_REF=main/CRDSYNC_REF=v2/' shop/kustomization.yaml
  kubectl apply --kustomize shop >/dev/null
  expect "a rolling update to a ref that drops a field in use is held" holds "$crd" \
    '.metadata.annotations | .["crdsync.io/state"] == "Held" and (.["crdsync.io/message"] | contains("default/blue"))'
  new=$pods/$(get "$pods" ".items[].metadata.name | select(. != \"${old##*/}\")")
  await "the new pod's sidecar runs" is_waiting "$new"
  # Longer than the 30 s after which a pod stops waiting for a leader.
  expect_now "the old pod keeps running, and the new one stays in Init" throughout 45 old_serves_and_new_waits
  expect_now "the object keeps its value" holds "$widget" '.spec.color == "blue"'

  keep_pod "$old"
  kubectl patch widgets.shop.example.com blue --type merge --patch '{"spec": {"color": null}}' >/dev/null
  expect "once the object is fixed, the rollout goes on" is_rolled_out shop shop-controller
  expect "the new ref is applied" has_applied shop v2
  expect_now "the CRD has lost the field" holds "$crd" "$fields | keys == [\"size\"]"
  await "the old pod stops" has_stopped "$old"
  expect_now "both containers of the old pod exit with 0" exited_with_0 "$old"
}

check_stop() {
  local lease=/apis/coordination.k8s.io/v1/namespaces/shop/leases/crdsync-shop grace
  await "the new pod leads" holds "$lease" ".spec.holderIdentity | contains(\"${new##*/}\")"
  grace=$(get "$new" .spec.terminationGracePeriodSeconds)
  keep_pod "$new"
  kubectl --namespace shop scale deployment shop-controller --replicas 0 >/dev/null
  patience=$grace expect "the leader's pod stops within its grace period of $grace s" has_stopped "$new"
  expect_now "both of its containers exit with 0" exited_with_0 "$new"
  expect_now "it has released the Lease" holds "$lease" '(.spec.holderIdentity // "") == ""'

  kubectl delete --kustomize shop >/dev/null
  expect_now "uninstalling leaves the record" has_applied shop v2
  expect_now "and the objects" holds "$widget" '.metadata.deletionTimestamp == null'
}

check_start
check_commit
check_held_rollout
check_stop
