# shellcheck shell=bash
# Where the downloaded tools live, and how they get there. Sourced by the other scripts.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
tools=${CRDSYNC_TOOLS:-$root/.tools}

die() {
  echo "error: $*" >&2
  exit 1
}

as_root=()
((EUID == 0)) || as_root=(sudo)

apt_update() {
  "${as_root[@]}" apt-get update -qq
}

# apt_install PACKAGE...: installs those that are missing.
apt_install() {
  local missing=() package
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}" >&2
  apt_update
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    "${missing[@]}" >/dev/null
}

# download_program URL SHA256 DESTINATION: nothing is left at DESTINATION unless the sum matches.
download_program() {
  local url=$1 sum=$2 destination=$3
  mkdir -p "$(dirname "$destination")"
  curl --fail --silent --show-error --location --retry 3 --output "$destination.part" "$url" ||
    die "could not download $url"
  if ! sha256sum --check --status <<<"$sum  $destination.part"; then
    rm -f "$destination.part"
    die "$url does not have the SHA-256 sum $sum"
  fi
  chmod +x "$destination.part"
  mv "$destination.part" "$destination"
}

# Prints the path of micromamba, after downloading the pinned release if there is none.
find_micromamba() {
  command -v micromamba && return
  local platform sum
  case $(uname -m) in
    x86_64) platform=linux-64 sum=366cd9cd8be14df1ab8ed50352a82111082a36686b2d389fdb79a92c3fafb3e3 ;;
    aarch64) platform=linux-aarch64 sum=9f93b974adcb4d166996af969b6cd371287d1a3e52733704727884d9b74cb7a7 ;;
    *) die "no micromamba release is pinned for $(uname -m): install micromamba yourself" ;;
  esac
  local releases=${MICROMAMBA_RELEASES:-https://github.com/mamba-org/micromamba-releases/releases/download}
  [[ -x $tools/micromamba ]] ||
    download_program "$releases/2.9.0-0/micromamba-$platform" "${MICROMAMBA_SHA256:-$sum}" "$tools/micromamba"
  echo "$tools/micromamba"
}

# conda_install NAME SPEC...: installs conda-forge packages into $tools/NAME, unless they are there.
conda_install() {
  local prefix=$tools/$1 micromamba
  shift
  [[ -f $prefix/.specs && $(<"$prefix/.specs") == "$*" ]] && return
  micromamba=$(find_micromamba) || exit
  echo "Installing $* from conda-forge" >&2
  rm -rf "$prefix"
  "$micromamba" create --quiet --yes --root-prefix "$tools/mamba" --prefix "$prefix" \
    --override-channels --channel conda-forge "$@" >/dev/null || die "could not install $*"
  echo "$*" >"$prefix/.specs"
}

# Prints the folder that holds etcd, kube-apiserver and kubectl.
kubernetes_bin() {
  echo "${KUBEBUILDER_ASSETS:-$tools/kubernetes/bin}"
}

# build TARGET: configures and builds in build/.
build() {
  cmake -S "$root" --preset default --log-level=WARNING >/dev/null
  cmake --build "$root/build" --parallel "$(nproc)" --target "$1"
}
