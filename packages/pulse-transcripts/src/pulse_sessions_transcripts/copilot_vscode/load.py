"""Reads a Copilot chat of VS Code. Tokens stay unknown, since only those of a turn's last model call are saved."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from pulse_sessions import Outcome, Session, ToolCall, ToolKind
from pulse_sessions.loading import Source, as_mapping, as_name, as_text, as_time

from pulse_sessions_transcripts.common.building import Record, as_records
from pulse_sessions_transcripts.common.dialogue import Dialogue, companion_document, folder_of_uri
from pulse_sessions_transcripts.common.documents import documents
from pulse_sessions_transcripts.copilot_vscode.changes import replay

_KINDS: dict[str, ToolKind] = {
    **dict.fromkeys(("copilot_readFile", "get_errors", "copilot_getErrors"), "read"),
    **dict.fromkeys(("copilot_findFiles", "copilot_findTextInFiles", "copilot_listDirectory"), "search"),
    **dict.fromkeys(("copilot_createFile", "copilot_replaceString", "copilot_multiReplaceString"), "edit"),
    **dict.fromkeys(("copilot_insertEdit", "copilot_applyPatch", "edit_notebook_file"), "edit"),
    **dict.fromkeys(("ask_questions", "vscode_askQuestions"), "ask"),
    **dict.fromkeys(("await_terminal", "kill_terminal"), "poll"),
    "runSubagent": "delegate",
}
_CANCELLED_STATE = 2
_DENIED, _SKIPPED = 0, 5


def load(source: Source) -> Iterator[Session]:
    """One session, unless the chat is empty."""
    chat = replay(documents(source), source.skip)
    requests = as_records(chat.get("requests"))
    dialogue = Dialogue(_KINDS)
    for request in requests:
        _add_turn(dialogue, request)
    if not dialogue.messages:
        return
    folder = source.path.absolute().parent
    is_stored = folder.name == "chatSessions"
    workspace = companion_document(folder.parent / "workspace.json", source.skip) if is_stored else {}
    yield dialogue.session(
        as_name(chat.get("sessionId")) or source.stem,
        "copilot-vscode",
        title=as_name(chat.get("customTitle")),
        project=folder_of_uri(workspace.get("folder")),
        interactive=True,
        harness_version=as_name(as_mapping(requests[-1].get("agent")).get("extensionVersion")),
        has_exit_codes=dialogue.every_command_has_an_exit_code(),
    )


def _add_turn(dialogue: Dialogue, request: Record) -> None:
    at, result = as_time(request.get("timestamp")), as_mapping(request.get("result"))
    text = as_text(as_mapping(request.get("message")).get("text"))
    if request.get("confirmation") or request.get("isSystemInitiated"):  # A button such as "Try Again".
        dialogue.note(text, at)
    else:
        dialogue.prompt(text, as_name(request.get("requestId")), at)
    model = as_text(request.get("modelId")).removeprefix("copilot/")
    shown, metadata = as_records(request.get("response")), as_mapping(result.get("metadata"))
    if as_records(metadata.get("toolCallRounds")):
        _add_rounds(dialogue, metadata, shown, model)
    else:
        _add_shown_parts(dialogue, shown, model)
    state, error = as_mapping(request.get("modelState")), as_mapping(result.get("errorDetails"))
    if request.get("isCanceled") or state.get("value") == _CANCELLED_STATE or error.get("code") == "canceled":
        dialogue.interrupt()
    elif error:
        dialogue.note(as_text(error.get("message")), event="provider_error")
    if completed_at := as_time(state.get("completedAt")):
        dialogue.amend(timestamp=completed_at)


def _add_rounds(dialogue: Dialogue, metadata: Record, shown: list[Record], model: str) -> None:
    """Reads what the model really asked for. The parts on screen are used only for how each command ended."""
    results = as_mapping(metadata.get("toolCallResults"))
    terminals: dict[str, list[Record]] = defaultdict(list)
    for part in reversed(shown):
        if command := _command(part):
            terminals[command].append(part)
    for each in as_records(metadata.get("toolCallRounds")):
        asked = as_records(each.get("toolCalls"))
        calls = [dialogue.call(call.get("id"), call.get("name"), call.get("arguments")) for call in asked]
        dialogue.reply(as_text(each.get("response")), calls, as_name(each.get("id")), model=model)
        for call in calls:
            runs = terminals.get(as_text(call.arguments.get("command")))
            part = runs.pop() if runs else {}
            if call.id in results:
                _add_result(dialogue, call, _rendered_text(as_mapping(results[call.id]).get("content")), part)


def _add_shown_parts(dialogue: Dialogue, shown: list[Record], model: str) -> None:
    """A turn without rounds, such as a cancelled one, has only what was on screen."""
    words: list[str] = []
    for part in shown:
        kind, tool = part.get("kind"), as_text(part.get("toolId"))
        if kind is None:
            words.append(as_text(part.get("value")))
        elif kind == "inlineReference":
            reference = as_mapping(part.get("inlineReference"))
            words.append(as_text(reference.get("name") or reference.get("path")).rpartition("/")[2])
        elif kind == "toolInvocationSerialized" and not tool.endswith("_internal"):
            call = dialogue.call(part.get("toolCallId"), tool, _shown_arguments(part))
            dialogue.reply("".join(words), [call], model=model)
            words = []
            if part.get("isComplete") or _is_declined(part):
                output = as_mapping(as_mapping(part.get("toolSpecificData")).get("terminalCommandOutput"))
                _add_result(dialogue, call, as_text(output.get("text")), part)
    dialogue.reply("".join(words), model=model)


def _shown_arguments(part: Record) -> Record:
    if command := _command(part):
        return {"command": command}
    files = as_mapping(as_mapping(part.get("invocationMessage")).get("uris"))
    # The id keeps calls whose arguments were not saved from passing for repeats of one another.
    return {"path": folder_of_uri(next(iter(files), None)) or "", "unrecorded": part.get("toolCallId")}


def _command(part: Record) -> str:
    terminal = as_mapping(part.get("toolSpecificData"))
    return as_text(as_mapping(terminal.get("commandLine")).get("original") or terminal.get("command"))


def _is_declined(part: Record) -> bool:
    confirmed = part.get("isConfirmed")
    return confirmed is False or as_mapping(confirmed).get("type") in (_DENIED, _SKIPPED)


def _add_result(dialogue: Dialogue, call: ToolCall, text: str, part: Record) -> None:
    state = as_mapping(as_mapping(part.get("toolSpecificData")).get("terminalCommandState"))
    outcome: Outcome | None = "refused" if _is_declined(part) else None
    failed = text.startswith("ERROR while calling tool") or None
    dialogue.result(call.id, text, failed=failed, exit_code=state.get("exitCode"), outcome=outcome)


def _rendered_text(content: object) -> str:
    """The text in a result, which is plain or a tree of the nodes that render it for the model."""
    pieces: list[str] = []
    pending: list[Any] = [content]
    while pending:
        node = pending.pop()
        if isinstance(node, list):
            pending += reversed(node)
        elif isinstance(node, dict):
            if node.get("lineBreakBefore") and pieces and not pieces[-1].endswith("\n"):
                pieces.append("\n")
            pending += [node[key] for key in ("text", "children", "node", "value") if key in node]
        elif isinstance(node, str):
            pieces.append(node)
    return "".join(pieces)
