#!/usr/bin/env bash
# Hermes Agent, in an environment of its own: the plugin must work where Pulse cannot be imported.
source "$(dirname "$0")/../common.sh"

version=0.19.0
folder="$TOOLS/hermes"
[ -e "$folder/installed-$version" ] && exit 0

# Hermes supports fewer versions of Python than Pulse does.
for python in python3 python3.13 python3.12 python3.11 /usr/bin/python3 ""; do
  [ -n "$python" ] || { echo "Hermes needs Python 3.11 to 3.13" >&2; exit 1; }
  "$python" -c 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 14))' 2>/dev/null && break
done
"$python" -c 'import ensurepip' 2>/dev/null || apt_install python3-venv
"$python" -m venv --clear "$folder"
"$folder/bin/pip" install -q --disable-pip-version-check "hermes-agent==$version"
touch "$folder/installed-$version"
