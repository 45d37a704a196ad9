# shellcheck shell=bash
# What a user brings to docs/sidecar.md: a git server, CRDs and an overlay. Source cluster.sh and git_servers.sh first.

git_dir=/srv/git
repo=$git_dir/repo

# self_sign DIR DNS_NAME: writes server.crt and server.key.
self_sign() {
  mkdir -p "$1"
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj "/CN=$2" \
    -addext "subjectAltName=DNS:$2" -keyout "$1/server.key" -out "$1/server.crt" 2>/dev/null
}

# Pods reach it as https://git.test/repo.git, with a token.
start_git_server() {
  git init --quiet --initial-branch main "$repo"
  self_sign "$git_dir" git.test
  openssl rand -hex 16 | tr -d '\n' >"$git_dir/token"
  launch python3 "${root:?}/tests/servers/git_http.py" "$repo" "$git_dir" 8443
  launch socat "TCP-LISTEN:443,bind=${node_address:?},fork" TCP:127.0.0.1:8443
  publish_name git.test "$node_address"
}

# widget_crd GROUP [JQ_FILTER]: v1 with spec.color, as the filter changes it. There, `fields` names the fields of spec.
widget_crd() {
  jq --null-input --arg group "$1" 'def fields: .schema.openAPIV3Schema.properties.spec.properties;
    {apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition", metadata: {name: "widgets.\($group)"},
     spec: {group: $group, scope: "Namespaced", names: {kind: "Widget", plural: "widgets"}, versions: [
       {name: "v1", served: true, storage: true, schema: {openAPIV3Schema: {type: "object", properties: {
         spec: {type: "object", properties: {color: {type: "string"}}}}}}}]}} | '"${2:-.}"
}

# commit_widget_crd NAME [JQ_FILTER]: for the overlay NAME.
commit_widget_crd() {
  mkdir -p "$repo/$1"
  widget_crd "$1.example.com" "${2:-.}" >"$repo/$1/widgets.json"
  commit_all "$repo"
}

# create_blue_widget GROUP: in the namespace "default".
create_blue_widget() {
  kubectl create --filename - >/dev/null \
    <<<"{\"apiVersion\": \"$1/v1\", \"kind\": \"Widget\", \"metadata\": {\"name\": \"blue\"}, \"spec\": {\"color\": \"blue\"}}"
}

# documented TEXT: prints the commands of the block in docs/sidecar.md that has this text.
documented() {
  awk -v text="$1" '/^```/ { if (inside && index(block, text)) { printf "%s", block; found = 1; exit }
      inside = !inside; block = ""; next }
    { block = block $0 "\n" } END { exit !found }' "$root/docs/sidecar.md" || die "docs/sidecar.md has no block with: $1"
}

# make_overlay NAME: runs the manual's own commands with NAME for "shop", and points the result at the git server.
make_overlay() {
  { documented 'mkdir shop' && documented 'cp -r deploy/components/api-groups'; } | sed "s/shop/$1/g" | bash -e
  sed -i -E "s|CRDSYNC_PATH=.*|CRDSYNC_PATH=$1|; s|^(.*)CRDSYNC_REPO=.*|\1CRDSYNC_REPO=https://git.test/repo.git\n\
\1CRDSYNC_GIT_TOKEN_FILE=/etc/crdsync/git/token\n\1CRDSYNC_GIT_CA_FILE=/etc/crdsync/git/ca.crt|" "$1/kustomization.yaml"
  kubectl create namespace "$1" >/dev/null
  kubectl --namespace "$1" create secret generic crdsync-git --from-file="$git_dir/token" \
    --from-file="ca.crt=$git_dir/server.crt" >/dev/null
}

# has_applied NAME REF: the record of the set NAME has that commit.
has_applied() {
  holds "/api/v1/namespaces/$1/configmaps/crdsync-$1" ".data.appliedRevision == \"$(git -C "$repo" rev-parse "$2")\""
}
