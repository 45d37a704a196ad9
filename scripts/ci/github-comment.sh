# shellcheck shell=bash
# Keeps one comment of a pull request up to date. Sourced by github-diff.

# github URL CURL_FLAG...: the token goes through a pipe, since other processes can read a command line.
github() {
  curl --fail --silent --show-error --max-time 60 --header 'Accept: application/vnd.github+json' \
    --header 'Content-Type: application/json' --header @<(printf 'Authorization: Bearer %s\n' "$INPUT_TOKEN") "$@"
}

# own_comment COMMENTS_URL MARKER: prints the id of the token's first comment that starts with the marker, if there is one.
own_comment() {
  local login page=1 comments id
  # The REST API's /user refuses the token of a workflow or an app. GraphQL names every kind of caller.
  login=$(github "$GITHUB_GRAPHQL_URL" --data '{"query": "{ viewer { login } }"}' |
    jq --exit-status --raw-output .data.viewer.login) || return
  while true; do
    comments=$(github "$1?per_page=100&page=$page" --retry 2) || return
    id=$(jq --arg login "$login" --arg marker "$2" \
      'first(.[] | select(.user.login == $login and (.body // "" | startswith($marker))) | .id)' <<<"$comments") || return
    [[ -z $id && $(jq length <<<"$comments") == 100 ]] || break
    page=$((page + 1))
  done
  echo "$id"
}

# Copies Markdown, and cuts it after a whole line if it has more bytes than GitHub allows characters.
# The report puts what matters first. A code block or a section that the cut leaves open is closed.
fit_comment() {
  if (($(wc -c <"$1") <= 65536)); then
    cat "$1"
    return
  fi
  LC_ALL=C awk '
    (bytes += length($0) + 1) > 65536 - 200 - 2 * length(fence) { exit }
    { print }
    fence != "" { if ($0 == fence) fence = ""; next }
    /^```+[a-z]*$/ { fence = $0; sub(/[a-z]+$/, "", fence) }
    /^<details/ { sections++ }
    /^<\/details>/ { sections-- }
    END {
      if (fence != "") print fence
      while (sections-- > 0) print "\n</details>"
      print "\n_Cut to fit this comment. The job summary has the rest._"
    }' "$1"
}

# publish_comment PULL_REQUEST MARKER REPORT SCRATCH_FOLDER
publish_comment() {
  local issues=$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/issues id
  { echo "$2" && cat "$3"; } >"$4/comment.md" || return
  fit_comment "$4/comment.md" | jq --raw-input --slurp '{body: .}' >"$4/comment.json" || return
  id=$(own_comment "$issues/$1/comments" "$2") || return
  if [[ -n $id ]]; then
    github "$issues/comments/$id" --request PATCH --data-binary "@$4/comment.json" --retry 2 >/dev/null
  else
    # No retry: a request that failed late may have made the comment.
    github "$issues/$1/comments" --data-binary "@$4/comment.json" >/dev/null
  fi
}
