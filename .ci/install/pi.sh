#!/usr/bin/env bash
# Pi, the Node 22 that it needs, and the TypeScript compiler that checks the extension against Pi's own types.
source "$(dirname "$0")/../common.sh"
source "$(dirname "$0")/../node.sh"

npm_install pi @earendil-works/pi-coding-agent@1.10.0 typescript@5.9.3 @types/node@22.19.1
