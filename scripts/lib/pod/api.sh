# shellcheck shell=bash
# Reads and patches the guest's cluster, through the proxy that cluster.sh starts.

# get PATH [JQ_FILTER]
get() {
  curl --fail --silent --max-time 60 "http://127.0.0.1:8001$1" | jq --monochrome-output --exit-status --raw-output "${2:-.}"
}

# holds PATH JQ_CONDITION: false too if the object can't be read.
holds() {
  get "$@" >/dev/null
}

is_absent() {
  [[ $(curl --silent --output /dev/null --write-out '%{http_code}' "http://127.0.0.1:8001$1") == 404 ]]
}

# is_rolled_out NAMESPACE DEPLOYMENT
is_rolled_out() {
  holds "/apis/apps/v1/namespaces/$1/deployments/$2" '.status.observedGeneration == .metadata.generation and
    ([.spec.replicas, (.status | .replicas, .updatedReplicas, .availableReplicas)] | unique | length == 1)'
}

# has_logged POD_PATH CONTAINER TEXT
has_logged() {
  curl --fail --silent --max-time 60 "http://127.0.0.1:8001$1/log?container=$2" | grep -F -- "$3" >/dev/null
}

# throughout SECONDS COMMAND...: the command succeeds each time it is tried.
throughout() {
  local end=$((SECONDS + $1))
  while "${@:2}"; do
    ((SECONDS < end)) || return 0
    sleep 2
  done
  return 1
}

# merge_patch PATH JSON: prints the reply only if it is an error.
merge_patch() {
  local reply
  reply=$(curl --fail-with-body --silent --request PATCH --header 'Content-Type: application/merge-patch+json' \
    --data "$2" "http://127.0.0.1:8001$1") && return
  echo "$reply"
  return 1
}

# keep_pod POD_PATH: a deleted pod then stays readable, with its containers' exit codes.
keep_pod() {
  merge_patch "$1" '{"metadata": {"finalizers": ["example.com/keep"]}}'
}

has_stopped() {
  holds "$1" '.status.phase | IN("Succeeded", "Failed")'
}

# exited_with_0 POD_PATH: every container did, and none was restarted before. One that outlasts the grace period is
# killed, and has the code 137.
exited_with_0() {
  local containers='[.status | (.initContainerStatuses // [])[], .containerStatuses[]]'
  holds "$1" "$containers | all(.state.terminated.exitCode == 0 and .restartCount == 0)" && return
  get "$1" "${containers}[] | {name, state, restartCount}"
  return 1
}
