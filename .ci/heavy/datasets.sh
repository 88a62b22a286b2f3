#!/usr/bin/env bash
# Hugging Face datasets, which loads what `pulse export` writes. With its dependencies it takes over 300 MB.
set -euo pipefail
source "$(dirname "$0")/../common.sh"

[ -x "$TOOLS/datasets/bin/python" ] || uv venv -q "$TOOLS/datasets"
uv pip install -q -p "$TOOLS/datasets" datasets==5.2.0
