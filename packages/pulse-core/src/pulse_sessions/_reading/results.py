"""Tells from a tool's output whether the call worked, in the ways that harnesses write it down."""

import json
import re

from pulse_sessions._model.session import Message, Outcome, ToolCall
from pulse_sessions._reading.answers import Answer, plan_answer, question_answer, refusal_reason
from pulse_sessions._text.encoding import mend_surrogates

_EDGE = 400
_NO_ANSWER = Answer()
_EXIT_AT_START = re.compile(
    r"(?:(?:Chunk ID|Wall time|Command): [^\n]*\n)*+"
    r"(?:(?:Error: )?Exit code:? |Process exited with code |Command executed[^\n]{0,300}? Exit code: "
    r"|Command failed with exit code |<returncode>|exitcode: )(-?\d{1,10})"
)
_EXIT_AT_END = re.compile(
    r"(?:^|\n)\[?(?:Command exited with code|(?:The c|C)ommand (?:finished|completed) with exit code|Exit Code:) "
    r"(-?\d{1,10})\.?\]?\s*(?:\n(?:Signal|Background PIDs|Process Group PGID): [^\n]*)*\Z"
)
_ERROR_OPENINGS = (
    "Error:",
    "ERROR:",
    "Error executing",
    "Traceback (most recent call last)",
    "<tool_use_error>",
    "apply_patch verification failed",
    "patch rejected",
    "failed to parse function arguments",
    "execution error:",
    "MCP error ",
    "Error calling tool",
    "Error invoking tool",
    "The tool execution failed",
    "Tool execution failed",
)
_FAILED_EDIT_OPENINGS = ("Failed to ", "Could not ", "Unable to ", "String replacement failed", "No replacement was")
_EXIT_KEYS = ("exit_code", "exitCode", "returncode", "return_code", "exit_status")
_REFUSALS = (
    "The user doesn't want to",
    "[Request interrupted by user",
    "[Operation Cancelled]",
    "The user rejected",
    "The user dismissed",
    "The user chose to skip",
    "The user cancelled",
    "The user canceled",
    "User cancelled",
    "User canceled",
    "User denied",
    "User rejected",
    "User declined",
    "The user declined",
    "The user denied",
    "Tool call rejected by user",
    "Tool execution denied by user",
    "Tool execution was cancelled by",
    "Command rejected by user",
    "exec command rejected by user",
    "patch rejected by user",
    "aborted by user",
    "Command aborted",
)
_BLOCKS = (
    "requires approval",
    "require approval",
    "requested permissions to",
    "was blocked",
    "has been denied",
    "Permission for this action was denied",
    "Permission for this tool use was denied",
    "blocked by",
    "hook error",
    "denied this tool",
    "denied by policy",
    "rejected by user approval settings",
)


def tool_result(
    call: ToolCall | None,
    text: str,
    *,
    failed: bool | None = None,
    exit_code: int | None = None,
    timestamp: float | None = None,
    duration_ms: float | None = None,
    name: str | None = None,
) -> Message:
    """The result of a call, or of an unknown one called `name`.

    Pass `failed` and `exit_code` where the harness records them. What is left as None is read from the text.
    So are the person's answers to a question, a plan or a request for permission.
    """
    runs_commands = call is None or call.kind in ("shell", "poll", "edit")
    envelope_failed = False
    if failed is not False and text.startswith("{"):
        text, envelope_code, envelope_failed = _unwrap(text, runs_commands)
        exit_code = envelope_code if exit_code is None else exit_code
    if exit_code is None and runs_commands and failed is not False:
        exit_code = _exit_code(text)
    if failed is None:
        failed = envelope_failed or (exit_code is None and _reads_as_failed(call, text))
    outcome = _cause(text, exit_code) if failed or exit_code else "ok"
    call_id, name = (call.id, call.name) if call else (None, name)
    words, agreed_to = _NO_ANSWER if runs_commands and outcome == "ok" else _answer(call, text, outcome)
    return Message(
        "tool", text, None, timestamp, (), call_id, name, outcome, exit_code, duration_ms, None, (), words, agreed_to
    )


def _answer(call: ToolCall | None, text: str, outcome: Outcome) -> Answer:
    if outcome == "refused":
        return Answer(user_words=refusal_reason(text))
    if call is None or outcome != "ok":
        return _NO_ANSWER
    if call.kind == "ask":
        return question_answer(call, text)
    return plan_answer(call, text) if call.kind == "plan" else _NO_ANSWER


def _reads_as_failed(call: ToolCall | None, text: str) -> bool:
    if text.startswith(_ERROR_OPENINGS) or text.startswith(_REFUSALS):
        return True
    if call is None or call.kind != "edit":
        return False
    return text.startswith(_FAILED_EDIT_OPENINGS) or " not found in " in text[:_EDGE].partition("\n")[0]


def _cause(text: str, exit_code: int | None) -> Outcome:
    opening = text[:_EDGE].removeprefix("<tool_use_error>").removeprefix("Error: ").removeprefix("BLOCKED: ")
    if opening.startswith(_REFUSALS):
        return "refused"
    is_blocked = opening.startswith("Blocked: ") or any(mark in opening for mark in _BLOCKS)
    return "blocked" if exit_code is None and is_blocked else "failed"


def _exit_code(text: str) -> int | None:
    match = _EXIT_AT_START.match(text, 0, _EDGE) or _EXIT_AT_END.search(text, max(0, len(text) - _EDGE))
    return int(match[1]) if match else None


def _unwrap(text: str, runs_commands: bool) -> tuple[str, int | None, bool]:
    """The output, exit code and failure of a result that is a JSON object, perhaps with a note after it."""
    try:
        envelope, _ = json.JSONDecoder(strict=False).raw_decode(text)
    except (ValueError, RecursionError):
        return text, None, False
    metadata = envelope.get("metadata")
    holder = metadata if isinstance(metadata, dict) else envelope
    code = next((holder[key] for key in _EXIT_KEYS if key in holder), None) if runs_commands else None
    error, output = envelope.get("error"), envelope.get("output", envelope.get("stdout"))
    failed = bool(error) or envelope.get("isError") is True or envelope.get("success") is False
    error = error or envelope.get("stderr")
    if type(code) is int and isinstance(output, str):
        return mend_surrogates(f"{output}\n{error}".strip() if error else output), code, failed
    return text, code if type(code) is int else None, failed
