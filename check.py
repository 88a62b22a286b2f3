"""Runs nox from an environment of its own, so that the checks need only Python: python3 check.py [-s tests]."""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
RUNNER = ROOT / ".nox" / "runner"
SCRIPTS = RUNNER / ("Scripts" if os.name == "nt" else "bin")


def has_pip(python: str) -> bool:
    """False for an environment that is missing, was left half-made, or has lost its Python."""
    try:
        return subprocess.run([python, "-m", "pip", "--version"], capture_output=True, check=False).returncode == 0
    except OSError:
        return False


def main() -> int:
    python = str(SCRIPTS / "python")
    if not has_pip(python):
        venv.create(RUNNER, clear=True, with_pip=True)
    subprocess.run([python, "-m", "pip", "install", "-q", "nox==2026.10.20", "uv==0.13.15"], check=True)
    environment = os.environ | {"PATH": f"{SCRIPTS}{os.pathsep}{os.environ['PATH']}"}
    return subprocess.run([python, "-m", "nox", *sys.argv[1:]], cwd=ROOT, env=environment, check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
