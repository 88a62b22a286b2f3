"""Finds and runs the programs that sources read."""

import os
import shutil
import subprocess
from collections.abc import Sequence

from pulse_sessions import CannotLook, PulseError, Settings
from pulse_sessions.text import decode_text

from pulse_sessions_patrol._setting_names import check_keys

TIMEOUT_S = 60


def is_wanted(settings: Settings, source: str) -> bool:
    """Whether the user asked for a source, which makes its absence a fault. Raises `CannotLook` if it is off."""
    check_keys(settings, f"patrol.{source}")
    if (enabled := settings.get(f"patrol.{source}.enabled", bool)) is False:
        raise CannotLook("switched off")
    return bool(enabled or settings.table(f"patrol.{source}") or settings.get(f"patrol.{source}.command", list))


def find(program: str) -> str | None:
    """The program's path. The sbin folders are searched too, since cron's PATH lacks them."""
    return shutil.which(program, path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin", "/sbin", "/usr/local/sbin"]))


def command_for(settings: Settings, source: str, program: str) -> list[str]:
    """The source's `command` setting, or else the program itself."""
    return [str(word) for word in settings.get(f"patrol.{source}.command", list) or [find(program) or program]]


def run(command: Sequence[str]) -> "subprocess.CompletedProcess[bytes]":
    """Runs it with untranslated messages, whatever its exit status. Raises `PulseError` if it does not finish."""
    environment = {**os.environ, "LC_ALL": "C"}
    try:
        return subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=TIMEOUT_S, check=False, env=environment
        )
    except subprocess.TimeoutExpired:
        raise PulseError(f"{command[0]} gave no answer in {TIMEOUT_S} s") from None
    except OSError as error:
        raise PulseError(f"cannot run {command[0]}: {error.strerror}") from None


def output_of(command: Sequence[str]) -> str:
    """What it printed. Raises `PulseError` with its complaint if it fails."""
    if (done := run(command)).returncode:
        raise PulseError(f"{command[0]} exited with {done.returncode}: {decode_text(done.stderr or done.stdout)}")
    return decode_text(done.stdout)
