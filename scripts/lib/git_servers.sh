# shellcheck shell=bash
# Real git servers on loopback for DIR/repo. Each runs in the background, as $!, and puts what a client needs
# into DIR/client. Source tools.sh first.

free_port() {
  python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}

await_port() {
  local deadline=$((SECONDS + 30))
  until (: <"/dev/tcp/127.0.0.1/$1") 2>/dev/null; do
    ((SECONDS < deadline)) || die "nothing listens on port $1"
    sleep 0.1
  done
}

# commit_all REPOSITORY
commit_all() {
  git -C "$1" add --all
  git -C "$1" -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit --quiet -m change
}

# serve_https DIR: sets https_url. Clients need ca.crt and token.
serve_https() {
  local dir=$1 port
  mkdir -p "$dir/https" "$dir/client"
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=git \
    -addext subjectAltName=IP:127.0.0.1 -keyout "$dir/https/server.key" -out "$dir/https/server.crt" 2>/dev/null
  cp "$dir/https/server.crt" "$dir/client/ca.crt"
  openssl rand -hex 16 | tr -d '\n' | tee "$dir/client/token" >"$dir/https/token"
  port=$(free_port)
  python3 "${root:?}/tests/servers/git_http.py" "$dir/repo" "$dir/https" "$port" &>"$dir/https/log" &
  await_port "$port"
  export https_url=https://127.0.0.1:$port/repo.git
}

# serve_ssh DIR: sets ssh_url. Clients need identity and known_hosts.
serve_ssh() {
  local dir=$1 port
  mkdir -p "$dir/ssh" "$dir/client" /run/sshd
  ssh-keygen -q -t ed25519 -N '' -f "$dir/ssh/host"
  ssh-keygen -q -t ed25519 -N '' -f "$dir/client/identity"
  port=$(free_port)
  echo "[127.0.0.1]:$port $(<"$dir/ssh/host.pub")" >"$dir/client/known_hosts"
  cat >"$dir/ssh/config" <<EOF
ListenAddress 127.0.0.1:$port
HostKey $dir/ssh/host
AuthorizedKeysFile $dir/client/identity.pub
AuthenticationMethods publickey
ForceCommand git upload-pack $dir/repo
DisableForwarding yes
PermitUserRC no
StrictModes no
PidFile none
EOF
  /usr/sbin/sshd -D -e -f "$dir/ssh/config" &>"$dir/ssh/log" &
  await_port "$port"
  ssh_url=ssh://$(id --user --name)@127.0.0.1:$port$dir/repo
  export ssh_url
}
