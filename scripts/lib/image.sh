# shellcheck shell=bash
# Builds the project's image with buildah, which needs root but no container engine. Source tools.sh first.
#
# BASE_IMAGE names the Debian 13 image to build on. By default mmdebstrap makes one, which later runs reuse.
# JOBS limits the compiler's processes.

export STORAGE_DRIVER=${STORAGE_DRIVER:-vfs} BUILDAH_ISOLATION=${BUILDAH_ISOLATION:-chroot}

# bootstrap_debian TARGET MMDEBSTRAP_FLAG...: a small Debian 13, as a folder or an archive.
bootstrap_debian() {
  apt_install debian-archive-keyring mmdebstrap
  mmdebstrap --quiet --variant=minbase --dpkgopt='path-exclude=/usr/share/man/*' \
    --dpkgopt='path-exclude=/usr/share/locale/*' --dpkgopt='path-exclude=/usr/share/doc/*' \
    --dpkgopt='path-include=/usr/share/doc/*/copyright' "${@:2}" trixie "$1"
}

# image_from_files IMAGE FOLDER_OR_ARCHIVE [BUILDAH_CONFIG_FLAG...]
image_from_files() {
  local container status=0
  container=$(buildah from scratch)
  buildah add --quiet "$container" "$2" / >/dev/null && buildah config "${@:3}" "$container" &&
    buildah commit --quiet "$container" "$1" >/dev/null || status=$?
  buildah rm "$container" >/dev/null
  return "$status"
}

# lend_micromamba DIR: fills DIR with this host's micromamba, if it has one, which spares the build a download.
# It takes the host's CAs along, for a host behind a proxy. DIR is only mounted, so neither ends up in the image.
lend_micromamba() {
  local micromamba
  mkdir "$1"
  micromamba=$(command -v micromamba) || return 0
  cp "$micromamba" "$1/micromamba.host"
  cp "${SSL_CERT_FILE:-/etc/ssl/certs/ca-certificates.crt}" "$1/ca.crt"
  cat >"$1/micromamba" <<'WRAPPER'
#!/bin/sh
MAMBA_SSL_VERIFY=${0%/*}/ca.crt exec "$0.host" "$@"
WRAPPER
  chmod +x "$1/micromamba"
}

# build_image IMAGE SCRATCH_DIR
build_image() {
  local base=${BASE_IMAGE:-localhost/debian:13-slim}
  if [[ -z ${BASE_IMAGE:-} ]] && ! buildah inspect --type image "$base" &>/dev/null; then
    bootstrap_debian "$2/base.tar"
    image_from_files "$base" "$2/base.tar"
  fi
  lend_micromamba "$2/lent"
  buildah bud --volume "$2/lent:/usr/local/sbin:ro" --build-arg "BASE_IMAGE=$base" --build-arg "JOBS=${JOBS:-}" \
    --tag "$1" "${root:?}" >&2
}
