"""Finds a credential that stands alone, where only the tool call says what it is, as after `cat ~/.vault-token`."""

from collections.abc import Iterator, Mapping
from typing import Any

from pulse_sessions._model.session import Session, ToolCall
from pulse_sessions._text.credentials.clues import compiled
from pulse_sessions._text.credentials.names import is_credential_file, name_kind
from pulse_sessions._text.credentials.values import is_distinctive, is_generated

_LONGEST_TEXT = 800
# One word, after the status lines and the line number that some harnesses add.
_ALONE = r"(?:(?s:.*)\nOutput:\n)?\s*+(?:1[\t→])?(\S{6,400}+)\s*+"
# The last command of a line, if its program prints a file, a variable or an entry of a secret store.
_PRINTING = (
    r"(?:^|[;&\n] ?)(?:sudo )?(?:cat|head|echo|printenv|jq|yq|gh auth|op|pass|bw|vault|security|kubectl|terraform"
    r"|aws|az|gcloud|heroku|doppler) ([^;&\n]{1,400}+)$"
)


def lone_credentials(session: Session) -> Iterator[str]:
    """Each value that is all that a call wrote to a credential's file, or all that it got when it asked for one."""
    calls: dict[str | None, ToolCall] = {}
    for message in session.messages:
        for call in message.calls:
            calls[call.id] = call
            if (value := _only_word(call.arguments.get("content"))) and _is_on_credential_file(call):
                yield value
        for result in (message, *message.results):
            if (asked := calls.get(result.call_id)) and (value := _only_word(result.text)) and _asks_for_one(asked):
                yield value


def _only_word(text: object) -> str | None:
    if not isinstance(text, str) or len(text) > _LONGEST_TEXT or not (match := compiled(_ALONE).fullmatch(text)):
        return None
    word = match[1].strip('"')
    return word if (is_generated(word) if "/" in word else is_distinctive(word)) else None


def _asks_for_one(call: ToolCall) -> bool:
    if call.kind == "read":
        return _is_on_credential_file(call)
    if not (command := compiled(_PRINTING).search(_text_under(call.arguments, "command", "cmd").strip())):
        return False
    words = compiled(r"[\w./-]+").findall(command[1])
    return any(is_credential_file(word) or name_kind(word[-80:]) in ("password", "token") for word in words)


def _is_on_credential_file(call: ToolCall) -> bool:
    return is_credential_file(_text_under(call.arguments, "file_path", "path", "filePath"))


def _text_under(arguments: Mapping[str, Any], *keys: str) -> str:
    """The first of these arguments. Of a list such as `["bash", "-c", LINE]`, its last item."""
    value = next((arguments[key] for key in keys if arguments.get(key)), "")
    return str(value[-1] if isinstance(value, list) else value)
