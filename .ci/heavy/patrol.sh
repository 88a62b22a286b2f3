#!/usr/bin/env bash
# A real ntfy server from conda-forge, and Debian's zfs-fuse. That is unpacked, since installing it starts a service.
source "$(dirname "$0")/../common.sh"

if [ ! -x "$TOOLS/ntfy" ]; then
  command -v micromamba >/dev/null || { echo "patrol.sh needs micromamba on PATH" >&2; exit 1; }
  micromamba create -q -y -p "$TOOLS/ntfy-env" --override-channels -c conda-forge ntfy
  ln -sf "$TOOLS/ntfy-env/bin/ntfy" "$TOOLS/ntfy"
fi

if [ ! -x "$TOOLS/zfs-fuse" ]; then
  apt_install libfuse2 libaio1 liblzo2-2
  downloads="$(mktemp -d)"
  trap 'rm -rf "$downloads"' EXIT
  (cd "$downloads" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download zfs-fuse)
  dpkg-deb --extract "$downloads"/zfs-fuse*.deb "$TOOLS/zfs"
  ln -sf "$(find "$TOOLS/zfs" -path '*sbin/zfs-fuse')" "$TOOLS/zfs-fuse"
fi
