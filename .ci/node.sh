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

if ! is_recent_node "$TOOLS/node/bin/node"; then
  rm -rf "$TOOLS/node"
  if is_recent_node node; then
    link_node "$(node -p process.execPath)"
  elif ! { command -v micromamba >/dev/null && micromamba create -qy -p "$TOOLS/node" -c conda-forge "nodejs>=22.19,<23"; }; then
    # Debian's Node is too old for Pi, but its npm can fetch a newer one.
    need_npm
    build="node-linux-$(node -p process.arch)"
    npm install --silent --ignore-scripts --prefix "$TOOLS/node" "$build@22"
    link_node "$TOOLS/node/node_modules/$build/bin/node"
  fi
fi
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
