"""Where VS Code keeps Copilot's chats, and what they look like."""

from pathlib import Path

from pulse_sessions_transcripts.common.sniffing import editor_folders, has_key


def sniff(head: bytes) -> bool:
    """A saved or exported chat, or a change log, whose first line holds the chat under `v`."""
    marks = (b"responderUsername", b"requests.variableData", b"requests.agent.extensionId")
    return has_key(head, *marks, *(b"v." + mark for mark in marks))


def discover() -> list[Path]:
    """The chats of each workspace, and those of windows without a folder."""
    places: list[Path] = []
    for editor in editor_folders():
        places += sorted((editor / "workspaceStorage").glob("*/chatSessions"))
        places.append(editor / "globalStorage" / "emptyWindowChatSessions")
    return places
