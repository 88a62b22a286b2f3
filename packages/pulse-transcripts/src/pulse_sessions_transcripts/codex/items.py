"""Reads the events in which Codex reports a finished command, patch, MCP call or web search."""

import shlex
from typing import Any, NamedTuple

from pulse_sessions.loading import as_mapping, as_name, as_text

from pulse_sessions_transcripts.common.building import Record, as_exit_code

_TOOLS = {
    **dict.fromkeys(("CommandExecution", "exec_command_end"), "exec_command"),
    **dict.fromkeys(("FileChange", "patch_apply_end"), "apply_patch"),
    **dict.fromkeys(("McpToolCall", "mcp_tool_call_end"), "mcp"),
    **dict.fromkeys(("WebSearch", "web_search_end"), "web"),
}
FINISHED_EVENTS = frozenset(_TOOLS)


class Finished(NamedTuple):
    """A call as its closing event describes it."""

    name: str
    arguments: Record
    output: str


def verdict(event: Record) -> tuple[int | None, bool]:
    """The exit code, and whether the call failed."""
    result = as_mapping(event.get("result"))
    failed = event.get("success") is False or event.get("status") in ("failed", "declined")
    is_mcp_error = "Err" in result or as_mapping(result.get("Ok", result)).get("isError") is True
    return as_exit_code(event.get("exit_code")), failed or is_mcp_error


def finished_call(event: Record) -> Finished:
    """The call behind one of `FINISHED_EVENTS`, with the name and arguments that it has outside code mode."""
    tool = _TOOLS[event["type"]]
    output = as_text(event.get("aggregated_output")) or as_text([event.get("stdout"), event.get("stderr")])
    if event.get("status") == "declined":
        output = f"Command rejected by user\n{output}".strip()
    if tool == "exec_command":
        return Finished(tool, {"cmd": _shell_line(event.get("command"))}, output)
    if tool == "apply_patch":
        return Finished(tool, {"input": _patch(as_mapping(event.get("changes")))}, output)
    if tool == "web":
        return Finished("web_search", {"query": event.get("query"), **as_mapping(event.get("action"))}, "")
    request, result = as_mapping(event.get("invocation")) or event, as_mapping(event.get("result"))
    error = result.get("Err") or as_mapping(event.get("error")).get("message")
    name = f"mcp__{as_name(request.get('server'))}__{as_name(request.get('tool'))}"
    content = as_mapping(result.get("Ok", result)).get("content")
    return Finished(name, as_mapping(request.get("arguments")), as_text(error or content))


def _shell_line(command: Any) -> str:
    """The line that the model wrote, without the shell that Codex started for it."""
    if not isinstance(command, list):
        return as_text(command)
    words = [as_text(word) for word in command]
    return words[-1] if len(words) > 2 and words[-2].lower() in ("-lc", "-c", "-command", "/c") else shlex.join(words)


def _patch(changes: Record) -> str:
    lines = ["*** Begin Patch"]
    for path, entry in changes.items():
        change = as_mapping(entry)
        if change.get("type") == "add":
            lines += [f"*** Add File: {path}", *(f"+{line}" for line in as_text(change.get("content")).splitlines())]
        elif change.get("type") == "delete":
            lines.append(f"*** Delete File: {path}")
        else:
            lines.append(f"*** Update File: {path}")
            if target := as_name(change.get("move_path")):
                lines.append(f"*** Move to: {target}")
            lines.append(as_text(change.get("unified_diff")).removesuffix("\n"))
    return "\n".join([*lines, "*** End Patch"])
