"""Turns the `history` of a SWE-agent trajectory into messages. It has no exit codes."""

import re
import shlex
from collections.abc import Callable

from pulse_sessions import ToolCall, ToolKind
from pulse_sessions.loading import as_mapping, as_name, as_text

from pulse_sessions_transcripts.common.building import Record, as_records
from pulse_sessions_transcripts.common.dialogue import Dialogue, json_object

_KINDS: dict[str, ToolKind] = {
    **dict.fromkeys(("open", "goto", "scroll_up", "scroll_down", "filemap"), "read"),
    **dict.fromkeys(("create", "insert", "edit"), "edit"),
}
_ON_OPEN_FILE = ("goto", "scroll_up", "scroll_down", "insert", "edit")
_OTHER_TOOLS = ("find_file", "search_dir", "search_file", "submit")
_SHELL_PROMPT = re.compile(r"\n?\(Open file: ([^\n]*)\)\n\(Current directory: [^\n]*\)\nbash-\$\s*\Z")
_FAILURES = ("Your proposed edit has introduced new syntax error", "Your bash command contained syntax errors")


def history_dialogue(history: list[Record], skip: Callable[[str], None]) -> Dialogue:
    """Without function calling, a call is the reply's `action` and its result is the next user message."""
    dialogue = Dialogue(_KINDS)
    waiting: list[ToolCall] = []
    open_file = ""
    for message in history:
        role, text = message.get("role"), as_text(message.get("content"))
        if role == "system":
            continue
        if role == "assistant":
            waiting = _calls(dialogue, message, open_file)
            dialogue.reply(as_text(message.get("thought", text)), waiting)
        elif role not in ("user", "tool"):
            skip(f"message of unknown role {as_name(role)}")
        elif waiting:
            if shell_prompt := _SHELL_PROMPT.search(text, max(0, len(text) - 1000)):
                text, open_file = text[: shell_prompt.start()], shell_prompt[1]
            text = text.removeprefix("OBSERVATION:\n")
            dialogue.result(waiting.pop(0).id, text, failed=text.startswith(_FAILURES) or None)
        elif dialogue.messages:
            dialogue.note(text)
        else:
            dialogue.prompt(text)
    return dialogue


def _calls(dialogue: Dialogue, message: Record, open_file: str) -> list[ToolCall]:
    functions = [as_mapping(call.get("function")) for call in as_records(message.get("tool_calls"))]
    asked = [(as_text(each.get("name")), json_object(each.get("arguments"))) for each in functions]
    if not asked and (action := as_text(message.get("action")).strip()):
        asked = [_parse_action(action)]
    return [
        dialogue.call(None, name, {"path": open_file, **arguments} if name in _ON_OPEN_FILE else arguments)
        for name, arguments in asked
    ]


def _parse_action(action: str) -> tuple[str, Record]:
    """SWE-agent's tools are typed like shell commands. Anything else is one."""
    first_line, _, body = action.partition("\n")
    name, _, rest = first_line.partition(" ")
    if name in ("edit", "insert"):
        return name, {"lines": rest, "new_string": body.rpartition("end_of_")[0] or body or rest}
    if name in ("open", "create"):
        path, _, line = rest.partition(" ")
        return name, {"path": path.strip("\"'"), "line": line}
    if name in _KINDS or name in _OTHER_TOOLS:
        return name, {"query": rest}
    if name == "str_replace_editor":
        try:
            _, command, path, *options = shlex.split(action)
        except ValueError:
            return name, {"input": action}
        named = {flag.lstrip("-"): value for flag, value in zip(options[::2], options[1::2], strict=False)}
        return name, {"command": command, "path": path, **named}
    return "bash", {"command": action}
