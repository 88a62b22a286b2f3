"""Reads back the command output that Claude Code moved to a side file for being too long."""

import os
import re
from pathlib import Path

PERSISTED_MARK = "<persisted-output>"
_FILE_NAME = re.compile(r"saved to: [^\n]*[/\\]([\w-][\w.-]*)\r?\n")
_KEPT_AT_EACH_END = 16 << 10


def full_output(preview: str, transcript: Path) -> str:
    """The start and end of the output, where a run prints its verdict. The preview if the file is gone.

    A transcript is untrusted, so only the file's name is taken from it, and links are not followed.
    """
    if not (name := _FILE_NAME.search(preview, 0, 2000)):
        return preview
    try:
        folder = _session_folder(transcript.resolve())
        path = folder / "tool-results" / name[1]
        if path.resolve() != path or not path.is_file():
            return preview
        with path.open("rb") as file:
            output = file.read(2 * _KEPT_AT_EACH_END)
            if file.read(1):
                file.seek(-_KEPT_AT_EACH_END, os.SEEK_END)
                output = output[:_KEPT_AT_EACH_END] + b"\n...\n" + file.read(_KEPT_AT_EACH_END)
    except (OSError, RuntimeError):  # Before Python 3.13, a loop of links is a RuntimeError.
        return preview
    return output.decode(errors="replace")


def _session_folder(transcript: Path) -> Path:
    """`ID.jsonl` has the folder `ID`, which also holds `subagents/` with the sub-agents' transcripts."""
    subagents = next((folder for folder in transcript.parents[:3] if folder.name == "subagents"), None)
    return subagents.parent if subagents else transcript.with_name(transcript.name.partition(".")[0] or "_")
