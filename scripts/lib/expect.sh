# shellcheck shell=bash
# Checks that print one line each, and end the script when they fail. Source tools.sh first.

# await WHAT COMMAND...: the command succeeds within $patience seconds.
await() {
  local deadline=$((SECONDS + ${patience:-30}))
  until "${@:2}"; do
    ((SECONDS < deadline)) || die "failed: $1"
    sleep "${poll_interval:-0.2}"
  done
}

# expect WHAT COMMAND...: like await, and says so.
expect() {
  await "$@"
  echo "ok: $1"
}

# expect_now WHAT COMMAND...: the command succeeds at the first try.
expect_now() {
  patience=0 expect "$@"
}
