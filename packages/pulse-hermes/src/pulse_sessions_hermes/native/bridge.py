"""Runs Pulse's command: one JSON request on stdin, one JSON reply on stdout."""

import contextlib
import importlib
import json
import os
import subprocess
import time
from pathlib import Path
from typing import Any

PROTOCOL_VERSION = 1
MAX_LOG_BYTES = 256 << 10
_REPAIR = "Run `pulse hermes install` again."


class BridgeError(Exception):
    """Pulse could not be asked."""


def terminal_of(ctx: Any) -> object:
    """Hermes's classic terminal, or None in any other front end. Hermes has no public way to ask."""
    return getattr(getattr(ctx, "_manager", None), "_cli_ref", None)


class Bridge:
    """Runs Pulse in a process of its own, so that Hermes needs none of its dependencies."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @property
    def config(self) -> dict[str, Any]:
        """Read at each use, so that a new install needs no restart."""
        try:
            return dict(json.loads((self._folder / "pulse.json").read_bytes()))
        except (OSError, ValueError, TypeError):
            return {}

    def call(self, action: str, request: dict[str, Any], timeout_s: float) -> tuple[dict[str, Any], str]:
        """The reply, and the notices that came with it."""
        chosen = os.environ.get("PULSE_EXECUTABLE")
        if not (command := [chosen] if chosen else self.config.get("command")):
            raise BridgeError(f"the plugin's pulse.json is missing or damaged. {_REPAIR}")
        try:
            done = subprocess.run(
                [*command, "hermes", action],
                input=json.dumps({"version": PROTOCOL_VERSION, **request}, default=str),
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                env=os.environ | {"HERMES_HOME": str(self._hermes_home())},
                timeout=timeout_s,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise BridgeError(f"no answer came within {timeout_s:g} s.") from None
        except OSError as error:
            raise BridgeError(f"cannot run {command[0]}: {error.strerror}. {_REPAIR}") from None
        with contextlib.suppress(ValueError, TypeError):
            return dict(json.loads(done.stdout)), done.stderr.strip()
        reason = done.stderr.strip().rpartition("\n")[2][:300] or f"exit code {done.returncode}"
        raise BridgeError(f"its command failed ({reason}). {_REPAIR}")

    def log(self, text: str) -> None:
        """Adds a line to Pulse's live log, which Pulse itself cannot do when it is what failed. Never raises."""
        with contextlib.suppress(Exception):
            path = Path(self.config["log"])
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if path.exists() and path.stat().st_size > MAX_LOG_BYTES:
                path.replace(f"{path}.1")
            with open(path, "a", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(f"{time.strftime('%Y-%m-%dT%H:%M:%S%z')} hermes plugin: {text}\n")

    def _hermes_home(self) -> Path:
        try:  # One gateway may serve several profiles, which only Hermes can tell apart.
            return Path(importlib.import_module("hermes_constants").get_hermes_home()).absolute()
        except (ImportError, AttributeError):
            return self._folder.absolute().parents[1]
