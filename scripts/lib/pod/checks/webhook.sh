# shellcheck shell=bash
# A release brings a new version, and a conversion webhook that lives in the very pod that waits for the sidecar.

pods=/api/v1/namespaces/paint/pods
crd=/apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.paint.example.com
widget=/apis/paint.example.com/v2/namespaces/default/widgets/blue

# commit_v2 WEBHOOK_PATH [JQ_FILTER]: v2 is stored, and has "colour" for "color".
commit_v2() {
  commit_widget_crd paint '.spec.versions |= [(.[0] | .storage = false), (.[0] | .name = "v2" | fields |= {colour: .color})] |
    .spec.conversion = {strategy: "Webhook", webhook: {conversionReviewVersions: ["v1"], clientConfig: {
      caBundle: "'"$(base64 --wrap 0 /srv/webhook/server.crt)"'",
      service: {namespace: "paint", name: "webhook", path: "'"$1"'"}}}} | '"${2:-.}"
}

add_webhook_to_overlay() {
  self_sign /srv/webhook webhook.paint.svc
  cp "${root:?}/tests/servers/webhook.py" /srv/webhook/
  chmod -R a+rX /srv/webhook
  mkdir paint/webhook
  cp "$root/scripts/lib/pod/config/webhook.yaml" paint/webhook/kustomization.yaml
  sed -i 's/^components:/&\n  - webhook/' paint/kustomization.yaml
  kubectl --namespace paint create --filename - >/dev/null <<<'{"apiVersion": "v1", "kind": "Service", "metadata": {"name": "webhook"},
    "spec": {"selector": {"app.kubernetes.io/name": "shop-controller"}, "ports": [{"port": 443, "targetPort": "webhook"}]}}'
  publish_name webhook.paint.svc.cluster.local "$(get /api/v1/namespaces/paint/services/webhook .spec.clusterIP)"
}

check_webhook_arrives() {
  commit_widget_crd paint
  make_overlay paint
  kubectl apply --kustomize paint >/dev/null
  await "the release without a webhook starts" is_rolled_out paint shop-controller
  create_blue_widget paint.example.com

  add_webhook_to_overlay
  git -C "${repo:?}" switch --quiet --create converting
  commit_v2 /convert
  sed -i 's/CRDSYNC_REF=main/CRDSYNC_REF=converting/' paint/kustomization.yaml
  kubectl apply --kustomize paint >/dev/null
  expect "a pod that brings its own conversion webhook rolls out" is_rolled_out paint shop-controller
  expect "the new version becomes the storage version" holds "$crd" \
    '.metadata.annotations["crdsync.io/state"] == "Ready" and any(.spec.versions[]; .name == "v2" and .storage)'
  expect_now "crdsync called the webhook itself, through its Service" has_logged \
    "$pods/$(get "$pods" '.items[] | select(.spec.containers[0].ports).metadata.name')" controller ' crdsync/'
}

check_webhook_changes() {
  commit_v2 /drop
  expect "a webhook that loses a value is held" holds "$crd" \
    '.metadata.annotations | .["crdsync.io/state"] == "Held" and (.["crdsync.io/message"] | contains("default/blue"))'
  expect_now "the CRD keeps the webhook that works" holds "$crd" '.spec.conversion.webhook.clientConfig.service.path == "/convert"'

  commit_v2 /convert 'del(.spec.versions[0])'
  expect "the old version is retired through the webhook" holds "$crd" \
    '[.spec.versions[].name] == ["v2"] and .status.storedVersions == ["v2"]'
  expect_now "the object has its value in the new field" holds "$widget" '.spec == {colour: "blue"}'
}

check_webhook_arrives
check_webhook_changes
git -C "$repo" switch --quiet main
kubectl delete --kustomize paint >/dev/null
