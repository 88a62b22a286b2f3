# Sourced after common.sh. Leaves Node 22.19 or later at $TOOLS/node/bin/node, and defines npm_install.

is_recent_node() {
  "$1" -e 'const [a, b] = process.versions.node.split(".").map(Number); process.exit(a * 100 + b >= 2219 ? 0 : 1)' \
    2>/dev/null
}

link_node() {
  mkdir -p "$TOOLS/node/bin"
  ln -sf "$1" "$TOOLS/node/bin/node"
}

need_npm() {
  command -v npm >/dev/null || apt_install npm ca-certificates
}

node_on_path() {
  is_recent_node node && link_node "$(node -p process.execPath)"
}

node_from_conda_forge() {
  command -v micromamba >/dev/null && micromamba create -qy -p "$TOOLS/node" -c conda-forge "nodejs>=22.19,<23"
}

node_from_its_makers() (
  local releases="${NODEJS_ORG_MIRROR:-https://nodejs.org/dist}/latest-v22.x" processor line
  local fetch=(curl -fsS --location --connect-timeout 10 --max-time 300)
  processor=$(uname -m | sed 's/x86_64/x64/; s/aarch64/arm64/')
  command -v curl >/dev/null || apt_install curl ca-certificates
  line=$("${fetch[@]}" "$releases/SHASUMS256.txt" | grep -E " node-v[0-9.]+-linux-$processor\.tar\.gz$") &&
    mkdir -p "$TOOLS/node" && cd "$TOOLS/node" &&
    "${fetch[@]}" -O "$releases/${line##* }" && sha256sum --check --quiet <<<"$line" &&
    tar -xzf "${line##* }" --strip-components=1 --no-same-owner && rm "${line##* }"
)

# The last resort. Debian's Node is too old for Pi, but its npm can fetch a third party's build of a newer one.
node_from_npm() {
  need_npm
  local build="node-linux-$(node -p process.arch)"
  echo "No official build of Node 22 is in reach, so the npm package $build is used." >&2
  npm install --silent --ignore-scripts --prefix "$TOOLS/node" "$build@22" &&
    link_node "$TOOLS/node/node_modules/$build/bin/node"
}

for way in node_on_path node_from_conda_forge node_from_its_makers node_from_npm; do
  is_recent_node "$TOOLS/node/bin/node" && break
  rm -rf "$TOOLS/node"
  "$way" || true
done
is_recent_node "$TOOLS/node/bin/node" || { echo "Cannot install Node 22.19 or later." >&2; exit 1; }
export PATH="$TOOLS/node/bin:$PATH"

# npm_install FOLDER PACKAGE@VERSION...
npm_install() {
  local folder="$TOOLS/$1"
  shift
  [ "$(cat "$folder/.installed" 2>/dev/null)" = "$*" ] && return
  need_npm
  npm install --loglevel=error --no-audit --no-fund --prefix "$folder" "$@"
  echo "$*" >"$folder/.installed"
}
