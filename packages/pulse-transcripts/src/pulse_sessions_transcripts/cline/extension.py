"""Reads `ui_messages.json`, the rows that the Cline, Roo and Kilo extensions showed for a task.

A row announces each model request. The rows up to the next request are the reply, its calls and what the person
typed. The next request's text then holds the results as the model saw them.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import attrs
from pulse_sessions import Outcome, Session, ToolCall, ToolKind, Usage
from pulse_sessions.loading import Source, as_count, as_mapping, as_name, as_text, as_time

from pulse_sessions_transcripts.cline.detect import EXTENSIONS
from pulse_sessions_transcripts.common.building import Record, as_cost
from pulse_sessions_transcripts.common.dialogue import Dialogue, companion_document, json_object

_KINDS: dict[str, ToolKind] = {
    **dict.fromkeys(("editedExistingFile", "newFileCreated", "appliedDiff", "delete_file"), "edit"),
    **dict.fromkeys(("listFilesTopLevel", "listFilesRecursive"), "search"),
    **dict.fromkeys(("switchMode", "summarizeTask"), "plan"),
    "newTask": "delegate",
    "finishTask": "finish",
}
_CALLS = ("tool", "command", "use_mcp_server", "browser_action_launch", "browser_action")
_OUTPUTS = ("command_output", "mcp_server_response")
_REPLIES = ("text", "completion_result", "followup", "plan_mode_respond", "act_mode_respond")
_MODEL_ERRORS = ("error_retry", "api_req_failed", "api_req_retry_delayed")
_TOOL_ERRORS: dict[str, Outcome] = {
    **dict.fromkeys(("error", "diff_error"), "failed"),
    **dict.fromkeys(("clineignore_error", "rooignore_error", "command_permission_denied"), "blocked"),
}
_COMPACTIONS = ("condense", "condense_context", "sliding_window_truncation")
_IGNORED = (
    *("reasoning", "task_progress", "checkpoint_", "resume_", "api_req_", "auto_approval_", "mistake_limit_reached"),
    *("mcp_", "load_mcp_documentation", "browser_", "shell_integration_", "user_feedback_diff", "deleted_api_reqs"),
    *("hook", "info", "new_task", "subtask_result", "codebase_search_result", "condense_context_error"),
)
_EXIT_CODE = re.compile(r"Command (?:executed|failed)[^\n]{0,300}?[Ee]xit code:? (-?\d{1,10})")
_WORKING_FOLDER = re.compile(r"# Current (?:Working|Workspace) Directory \(([^\n]{1,500}?)\) Files")
_RESULT_MARK = "] Result:"


class _Row(NamedTuple):
    kind: str
    text: str
    at: float | None
    record: Record


@attrs.define
class _Run:
    """A call, and what the rows after it say about how it went."""

    call: ToolCall
    output: list[str] = attrs.Factory(list)
    outcome: Outcome | None = None


def extension_session(records: list[Record], source: Source) -> Session:
    """The task as a session, which may have no messages."""
    rows = [_row(record) for record in records]
    dialogue = Dialogue(_KINDS)
    if rows[0].kind == "text":  # Most versions write the prompt like a reply.
        rows[0] = rows[0]._replace(kind="task")
    project = None
    is_cancelled = False
    for step, next_request in _steps(rows):
        request = as_text(next_request.get("request"))
        _add_step(dialogue, step, request, source, is_cancelled=is_cancelled)
        is_cancelled = next_request.get("cancelReason") == "user_cancelled"
        dialogue.usage.append(_usage(next_request, step[-1].at if step else None))
        if not project and (folder := _WORKING_FOLDER.search(request)):
            project = folder[1]
    path = source.path.absolute()
    about = companion_document(path.with_name("history_item.json"), source.skip)
    is_in_place = path.parent.parent.name == "tasks"
    return dialogue.session(
        path.parent.name if is_in_place else as_name(records[0].get("ts")) or source.stem,
        next((name for folder, name in EXTENSIONS.items() if folder in path.parts), "cline"),
        project=as_name(about.get("workspace")) or project,
        parent_id=as_name(about.get("parentTaskId")),
        has_exit_codes=dialogue.every_command_has_an_exit_code(),
    )


def _row(record: Record) -> _Row:
    kind = as_name(record.get("say") or record.get("ask")) or "None"
    return _Row(kind, as_text(record.get("text")), as_time(record.get("ts")), record)


def _steps(rows: list[_Row]) -> Iterator[tuple[list[_Row], Record]]:
    """The rows between two requests, with the details of the request that follows them."""
    step: list[_Row] = []
    for row in rows:
        if row.kind == "api_req_started":
            yield step, json_object(row.text)
            step = []
        else:
            step.append(row)
    yield step, {}


def _add_step(dialogue: Dialogue, rows: list[_Row], next_request: str, source: Source, *, is_cancelled: bool) -> None:
    said: list[_Row] = []
    runs: list[_Run] = []
    events: list[_Row] = []
    for row in rows:
        if row.kind in _REPLIES:
            said.append(row)
        elif row.kind in _CALLS:
            if not row.record.get("partial"):  # Still being written when the reply was cut off.
                runs.append(_Run(dialogue.call(None, *_name_and_arguments(row))))
        elif row.kind in _OUTPUTS or row.kind in _TOOL_ERRORS:
            for run in runs[-1:]:
                run.output.append(row.text)
                run.outcome = _TOOL_ERRORS.get(row.kind, run.outcome)
        elif row.kind in ("task", "user_feedback", *_MODEL_ERRORS, *_COMPACTIONS):
            events.append(row)
        elif not row.kind.startswith(_IGNORED):
            source.skip(f"record of unknown type {row.kind}")
    if said or runs:
        model = as_mapping(rows[0].record.get("modelInfo")).get("modelId")
        text = "\n\n".join(filter(None, map(_reply_text, said)))
        dialogue.reply(text, [run.call for run in runs], at=rows[0].at, model=model)
    _add_results(dialogue, runs, next_request)
    if is_cancelled:
        dialogue.interrupt()
    for row in events:
        if row.kind in _MODEL_ERRORS:
            dialogue.note(as_text(json_object(row.text).get("errorMessage") or row.text), row.at, "provider_error")
        elif row.kind in _COMPACTIONS:
            dialogue.note(row.text, row.at, "compaction")
        else:
            dialogue.prompt(row.text, at=row.at)


def _reply_text(row: _Row) -> str:
    details = json_object(row.text) if row.kind not in ("text", "completion_result") else {}
    return as_text(details.get("response", details.get("question", row.text)))


def _name_and_arguments(row: _Row) -> tuple[str, Record]:
    if row.kind == "command":
        return "execute_command", {"command": row.text.removesuffix("REQ_APP")}
    details = json_object(row.text)
    if row.kind == "use_mcp_server":
        name = f"mcp__{details.get('serverName')}__{details.get('toolName') or 'read_resource'}"
        return name, json_object(details.get("arguments")) or {"uri": details.get("uri")}
    if row.kind != "tool":
        return "browser_action", details or {"url": row.text}
    name = as_text(details.get("tool"))
    arguments = {key: details[key] for key in ("path", "regex", "query", "filePattern", "reason") if key in details}
    # `content` is an edit's new text or diff. For any other tool it is the result.
    change = as_text(details.get("diff") or details.get("content"))
    if name == "fileDeleted":
        return "delete_file", arguments
    if _KINDS.get(name) == "edit":
        is_diff = " SEARCH\n" in change or change.startswith(("@@", "--- ", "Index: ", "*** Begin Patch"))
        return name, arguments | {"diff" if is_diff else "content": change}
    return name, arguments or details


def _add_results(dialogue: Dialogue, runs: list[_Run], next_request: str) -> None:
    reports = next_request.partition("<environment_details>")[0].split(_RESULT_MARK)[1:]
    for number, run in enumerate(runs):
        report = reports[number].strip() if len(reports) == len(runs) else ""
        if not (next_request or run.output) and run is runs[-1]:
            return  # The task ended here, perhaps before the call was approved.
        outcome = "refused" if report.startswith("The user denied this operation") else run.outcome
        code = int(match[1]) if run.call.kind == "shell" and (match := _EXIT_CODE.match(report)) else None
        dialogue.result(run.call.id, as_text(run.output) or report, exit_code=code, outcome=outcome)


def _usage(request: Record, at: float | None) -> Usage:
    given, output, read, written = (
        as_count(request.get(key)) for key in ("tokensIn", "tokensOut", "cacheReads", "cacheWrites")
    )
    # Cline leaves cached tokens out of `tokensIn`. Roo and Kilo, which also record the protocol, may count them in.
    if "apiProtocol" in request and given >= read + written:
        given -= read + written
    return Usage("unknown", given, output, read, written, as_cost(request.get("cost")), timestamp=at)
