#!/usr/bin/env bash
# Codex, for the test of its hooks.
source "$(dirname "$0")/../common.sh"
source "$(dirname "$0")/../node.sh"

npm_install codex @openai/codex@0.177.3
