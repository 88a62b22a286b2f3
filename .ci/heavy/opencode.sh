#!/usr/bin/env bash
# OpenCode 2, for the test of its loader.
source "$(dirname "$0")/../common.sh"
source "$(dirname "$0")/../node.sh"

npm_install opencode @opencode/cli@2.2.5
