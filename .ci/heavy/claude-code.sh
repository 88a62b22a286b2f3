#!/usr/bin/env bash
# Claude Code, for the test of its hooks.
source "$(dirname "$0")/../common.sh"
source "$(dirname "$0")/../node.sh"

npm_install claude-code @anthropic-ai/claude-code@2.1.358
