#!/usr/bin/env bash
# llama.cpp from conda-forge (about 1 GB), and a 135M-parameter chat model for it.
source "$(dirname "$0")/../common.sh"

if [ ! -x "$TOOLS/llama-server" ]; then
  command -v micromamba >/dev/null || { echo "llama.sh needs micromamba on PATH" >&2; exit 1; }
  micromamba create -q -y -p "$TOOLS/llama" --override-channels -c conda-forge 'llama.cpp=*=cpu*'
  ln -sf "$TOOLS/llama/bin/llama-server" "$TOOLS/llama-server"
fi

if [ ! -f "$TOOLS/smollm2.gguf" ]; then
  uv run -q --no-project --script "$(dirname "$0")/smollm2_to_gguf.py" "$TOOLS/smollm2.gguf.part"
  mv "$TOOLS/smollm2.gguf.part" "$TOOLS/smollm2.gguf"
fi
