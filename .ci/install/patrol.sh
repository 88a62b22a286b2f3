#!/usr/bin/env bash
# Debian's Prometheus, promtool and node_exporter. The packages are unpacked, not installed: installing them would
# start services that listen on every interface, now and after each boot.
source "$(dirname "$0")/../common.sh"

programs=(prometheus promtool prometheus-node-exporter)
unpacked="$TOOLS/patrol"

is_ready() {
  for program in "${programs[@]}"; do
    "$TOOLS/$program" --version >/dev/null 2>&1 || return 1
  done
}
is_ready && exit

apt=(apt-get -qq -o DPkg::Lock::Timeout=600)
if [ "$(id -u)" = 0 ]; then "${apt[@]}" update; else sudo "${apt[@]}" update; fi

packages=(prometheus prometheus-node-exporter)
# Newer releases ship promtool in a package of its own.
if apt-cache show promtool 2>/dev/null | grep '^Package: promtool$' >/dev/null; then packages+=(promtool); fi

downloads="$(mktemp -d)"
trap 'rm -rf "$downloads"' EXIT
(cd "$downloads" && "${apt[@]}" -o APT::Sandbox::User="$(id -un)" download "${packages[@]}")
mkdir -p "$unpacked"
for package in "$downloads"/*.deb; do dpkg-deb --extract "$package" "$unpacked"; done
for program in "${programs[@]}"; do ln -sf "$unpacked/usr/bin/$program" "$TOOLS/$program"; done
is_ready
