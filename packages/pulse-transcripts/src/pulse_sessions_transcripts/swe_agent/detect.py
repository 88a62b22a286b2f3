"""Where mini-swe-agent saves its last run, and what its and SWE-agent's trajectories look like."""

import os
import sys
from pathlib import Path

from pulse_sessions_transcripts.common.sniffing import application_folder, has_key


def sniff(head: bytes) -> bool:
    """Whether the file has any top-level part of a trajectory. The start of a long run shows only the first."""
    marks = (b"trajectory_format", b"info.mini_version", b"info.exit_status", b"info.model_stats")
    return has_key(head, *marks, b"trajectory.observation", b"history.message_type", b"history.thought")


def discover() -> list[Path]:
    """The one file only, since the `.env` beside it holds API keys. Other runs go to a folder of the user's choice."""
    usual = application_folder() / "mini-swe-agent"
    if sys.platform == "win32":
        usual = Path(os.environ.get("LOCALAPPDATA") or Path.home()) / "mini-swe-agent" / "mini-swe-agent"
    return [Path(os.environ.get("MSWEA_GLOBAL_CONFIG_DIR") or usual) / "last_mini_run.traj.json"]
