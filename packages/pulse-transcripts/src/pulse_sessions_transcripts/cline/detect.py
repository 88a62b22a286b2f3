"""Where Cline, Roo Code and the Kilo Code extension keep tasks, and what they look like."""

import os
from pathlib import Path

from pulse_sessions_transcripts.common.sniffing import editor_folders, has_key

EXTENSIONS = {"saoudrizwan.claude-dev": "cline", "rooveterinaryinc.roo-cline": "roo", "kilocode.kilo-code": "kilo"}
"""The harness's name, by the folder of its extension."""
CLI_ENDING = ".messages.json"
_TASK_FILE = "ui_messages.json"


def sniff(head: bytes) -> bool:
    """An extension's list of what it showed, or the CLI's messages."""
    if has_key(head, b"say", b"ask"):
        return has_key(head, b"ts")
    return has_key(head, b"messages.ts") and has_key(head, b"sessionId", b"messages.modelInfo")


def discover() -> list[Path]:
    """The task folders only, since settings with API keys lie beside them."""
    data = Path(os.environ.get("CLINE_DATA_DIR") or Path(os.environ.get("CLINE_DIR") or Path.home() / ".cline", "data"))
    tasks = [editor / "globalStorage" / extension / "tasks" for editor in editor_folders() for extension in EXTENSIONS]
    return [data / "sessions", data / "tasks", *tasks]


def companions(path: str) -> list[str]:
    """A task's other files. Its API history repeats the conversation, and would pass for a second session."""
    if path.endswith(_TASK_FILE):
        folder = path.removesuffix(_TASK_FILE)
        return [f"{folder}api_conversation_history.json", f"{folder}history_item.json"]
    return [f"{path.removesuffix(CLI_ENDING)}.json"] if path.endswith(CLI_ENDING) else []
