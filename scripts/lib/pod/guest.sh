# shellcheck shell=bash
# Makes a Debian 13 guest, and runs one command in it under qemu. Source tools.sh and image.sh first.

guest=${tools:?}/pod-guest
guest_packages=(linux-image-cloud-amd64 catatonit kmod iproute2 iptables containerd containernetworking-plugins runc
  curl dnsmasq-base git jq openssl python3 socat)
qemu_pid=

# make_guest SCRATCH_DIR: puts a kernel and a root disk into $guest, unless they are there.
make_guest() {
  [[ -f $guest/.specs && $(<"$guest/.specs") == "${guest_packages[*]}" ]] && return
  echo "Making the guest's disk" >&2
  bootstrap_debian "$1/root" --include="${guest_packages[*]}"
  rm -rf "$guest"
  mkdir -p "$guest"
  cp "$1/root"/{vmlinuz,initrd.img,usr/bin/catatonit} "$guest/"
  mke2fs -q -t ext4 -d "$1/root" "$guest/root.img" 4G >/dev/null
  echo "${guest_packages[*]}" >"$guest/.specs"
}

# run_guest DIR PROGRAM WORD...: runs a program of DIR/payload, with its output and exit status.
# The guest's console goes to DIR/console.log, and nothing that it writes to its disks is kept.
run_guest() {
  local dir=$1 start="mount -r /dev/vdb /mnt && exec catatonit /mnt/scripts/lib/pod/init ${*:2}"
  mke2fs -q -t ext4 -d "$dir/payload" "$dir/payload.img" 2G >/dev/null
  timeout --foreground 1h qemu-system-x86_64 -nodefaults -nic none -display none -no-reboot \
    -accel tcg -cpu Nehalem -smp 2 -m 4G -device virtio-rng-pci \
    -drive "file=$guest/root.img,format=raw,if=virtio,snapshot=on" \
    -drive "file=$dir/payload.img,format=raw,if=virtio,readonly=on" \
    -kernel "$guest/vmlinuz" -initrd "$guest/initrd.img" \
    -append "root=/dev/vda rw console=ttyS0 quiet panic=-1 mitigations=off init=/bin/sh -- -c \"$start\"" \
    -serial "file:$dir/console.log" -serial stdio -serial "file:$dir/status" </dev/null &
  qemu_pid=$!
  wait "$qemu_pid" || echo "qemu failed, or ran out of time" >&2
  qemu_pid=
  grep -qs '^0' "$dir/status"
}

stop_guest() {
  [[ -n $qemu_pid ]] || return 0
  kill "$qemu_pid" 2>/dev/null || true
  wait "$qemu_pid" || true
}
