# Sourced by the scripts in install/ and heavy/, which must be safe to run again.
set -euo pipefail

TOOLS="${PULSE_TEST_TOOLS:-$HOME/.cache/pulse-test-tools}"
mkdir -p "$TOOLS"

apt_install() {
  dpkg -s "$@" >/dev/null 2>&1 && return
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600)
  [ "$(id -u)" = 0 ] || apt=(sudo "${apt[@]}")
  "${apt[@]}" update
  "${apt[@]}" install -y --no-install-recommends "$@" >/dev/null
}
