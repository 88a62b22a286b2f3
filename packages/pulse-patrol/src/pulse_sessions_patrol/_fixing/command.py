"""Starts the command of a declared action, exactly as it was declared and with no shell."""

import contextlib
import os
import subprocess
import tempfile

import psutil
from pulse_sessions.text import decode_text, printable, redact

from pulse_sessions_patrol._config import Action
from pulse_sessions_patrol._store.records import Finding

OUTPUT_KEPT = 4000


def run_command(action: Action, finding: Finding) -> tuple[int | None, str]:
    """Its exit code, or None if it did not start or finish, and the end of its output."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PULSE_")}
    environment = inherited | {"PATROL_RESOURCE_ID": finding.resource_id, "PATROL_SIGNAL": finding.signal}
    # A file, since a pipe would keep us waiting on any service that the command leaves running.
    with tempfile.TemporaryFile() as log:
        try:
            process = subprocess.Popen(
                action.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=environment
            )
        except (OSError, ValueError) as error:
            return None, redact(f"cannot start {action.command[0]}: {error}")
        try:
            exit_code: int | None = process.wait(action.timeout)
        except subprocess.TimeoutExpired:
            exit_code = None
            _stop(process)
        log.seek(max(0, log.seek(0, os.SEEK_END) - 4 * OUTPUT_KEPT))
        output = redact(printable(decode_text(log.read(4 * OUTPUT_KEPT))))[-OUTPUT_KEPT:].strip()
    return exit_code, output if exit_code is not None else f"stopped after {action.timeout:g} s\n{output}".strip()


def _stop(process: "subprocess.Popen[bytes]") -> None:
    with contextlib.suppress(psutil.Error):
        own = psutil.Process(process.pid)
        for member in [own, *own.children(recursive=True)]:
            with contextlib.suppress(psutil.Error):
                member.kill()
    with contextlib.suppress(subprocess.TimeoutExpired):  # A command under sudo cannot be signalled.
        process.wait(5)
