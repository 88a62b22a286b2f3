#!/usr/bin/env bash
# Qwen Code, for the test that reads the sessions it writes.
source "$(dirname "$0")/../common.sh"
source "$(dirname "$0")/../node.sh"

npm_install qwen-code @qwen-code/qwen-code@0.24.4
