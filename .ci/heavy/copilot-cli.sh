#!/usr/bin/env bash
# GitHub Copilot CLI, for the test that reads the sessions it writes.
source "$(dirname "$0")/../common.sh"
source "$(dirname "$0")/../node.sh"

npm_install copilot-cli @github/copilot@1.0.102
