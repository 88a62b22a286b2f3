"""Reads a Qwen Code chat: the conversation on its live branch, and the spending on every branch."""

import json
import re
from collections.abc import Iterator

import orjson
from pulse_sessions import Outcome, Session, ToolCall, Usage
from pulse_sessions.loading import Source, as_count, as_mapping, as_name, as_text, as_time, tool_result

from pulse_sessions_transcripts.common.building import Record, as_records
from pulse_sessions_transcripts.common.dialogue import UNREADABLE_RESULT, Dialogue

_TYPED_SUBTYPES = (None, "mid_turn_user_message", "realtime_message")
_SHELL_ENDING = re.compile(r"\nExit Code: (?:(-?\d{1,10})|\(none\))\nSignal: ")


def load(source: Source) -> Iterator[Session]:
    """One session, which is a sub-agent's if its records name an agent."""
    records: list[Record] = list(source.records(orjson.loads))  # Unknown ones stay, since they may link two others.
    for record in records:
        if record.get("type") not in ("user", "assistant", "tool_result", "system"):
            source.skip(f"record of unknown type {as_name(record.get('type'))}")
    dialogue = Dialogue()
    for record in _live_branch(records):
        _add(dialogue, record, source)
    if not dialogue.messages:
        return
    spent = {as_name(each.get("uuid")) or at: each for at, each in enumerate(records) if "usageMetadata" in each}
    dialogue.usage = [_usage(record) for record in spent.values()]
    session_id, agent_id = _latest(records, "sessionId") or source.stem, as_name(records[0].get("agentId"))
    yield dialogue.session(
        f"agent-{agent_id}" if agent_id else session_id,
        "qwen-code",
        parent_id=session_id if agent_id else None,
        title=_latest([as_mapping(record.get("systemPayload")) for record in records], "customTitle"),
        project=_latest(records, "cwd"),
        branch=_latest(records, "gitBranch"),
        harness_version=_latest(records, "version"),
    )


def _latest(records: list[Record], key: str) -> str | None:
    return next((value for record in reversed(records) if (value := as_name(record.get(key)))), None)


def _live_branch(records: list[Record]) -> list[Record]:
    """From the last record back to the first. A rewind makes the next record point at an earlier one."""
    places: dict[str | None, int] = {}
    parents: list[int] = []
    for place, record in enumerate(records):
        is_root = record.get("parentUuid", "") is None and (not place or record.get("subtype") == "rewind")
        # The line before stands in for a parent that was on a damaged line.
        parents.append(-1 if is_root else places.get(as_name(record.get("parentUuid")), place - 1))
        if uuid := as_name(record.get("uuid")):
            places[uuid] = place
    branch, place = [], len(records) - 1
    while place >= 0:
        branch.append(records[place])
        place = parents[place]
    return branch[::-1]


def _add(dialogue: Dialogue, record: Record, source: Source) -> None:
    kind, subtype = record.get("type"), record.get("subtype")
    uuid, at = as_name(record.get("uuid")), as_time(record.get("timestamp"))
    parts, payload = as_records(as_mapping(record.get("message")).get("parts")), as_mapping(record.get("systemPayload"))
    if kind == "user" and subtype in _TYPED_SUBTYPES and record.get("provenance") in (None, "real_user"):
        dialogue.prompt(as_text(payload.get("displayText") or parts), uuid, at)
    elif kind == "user":  # A timer, a notification or a goal's reminder.
        dialogue.note(as_text(parts), at)
    elif kind == "assistant":
        asked = as_records([part.get("functionCall") for part in parts])
        calls = [dialogue.call(call.get("id"), call.get("name"), call.get("args")) for call in asked]
        dialogue.reply(as_text(parts), calls, uuid, at, record.get("model"))
    elif kind == "tool_result":
        answers = as_records([part.get("functionResponse") for part in parts])
        if not answers:
            source.skip(UNREADABLE_RESULT)
        for answer in answers:
            _add_result(dialogue, answer, as_mapping(record.get("toolCallResult")), at)
    elif subtype == "chat_compression":
        dialogue.note("The conversation was compacted.", at, "compaction")
    elif (event := as_mapping(payload.get("uiEvent"))).get("event.name") == "qwen-code.api_error":
        dialogue.note(as_text(event.get("error_message") or event.get("error")), at, "provider_error")


def _add_result(dialogue: Dialogue, answer: Record, summary: Record, at: float | None) -> None:
    response, call_id = as_mapping(answer.get("response")), as_name(answer.get("id") or summary.get("callId"))
    text, code = _shell_output(as_text(response.get("error") or response.get("output")))
    failed = bool(response.get("error")) or summary.get("status") == "error"
    outcome: Outcome | None = None
    if summary.get("status") == "cancelled":
        outcome = "refused"
    elif summary.get("errorType") == "execution_denied":
        outcome = "blocked"
    dialogue.result(call_id, text, at, failed=failed, exit_code=code, outcome=outcome)
    if (call := dialogue.calls.get(call_id)) and call.kind == "ask" and not failed:
        answered = tool_result(call, _answers_by_position(call, text))
        dialogue.amend(user_words=answered.user_words, agreed_to=answered.agreed_to)


def _shell_output(text: str) -> tuple[str, int | None]:
    """The output and exit code in a command's report. Its process ids would make equal outputs differ."""
    ending = _SHELL_ENDING.search(text, max(0, len(text) - 400)) if text.startswith("Command: ") else None
    if not ending:
        return text, None
    output = text[: ending.start()].partition("\nOutput: ")[2].removesuffix("\nError: (none)")
    return "" if output == "(empty)" else output, int(ending[1]) if ending[1] else None


def _answers_by_position(call: ToolCall, text: str) -> str:
    """Rewrites lines of `**header**: answer` in Gemini CLI's form, from which the core reads picks and typed words."""
    answers = {}
    for position, question in enumerate(as_records(call.arguments.get("questions"))):
        header = question.get("header") or f"Question {position + 1}"
        answers[position] = text.partition(f"\n**{header}**: ")[2].partition("\n**")[0]
    return json.dumps({"answers": answers})


def _usage(record: Record) -> Usage:
    tokens = as_mapping(record.get("usageMetadata"))
    names = ("promptTokenCount", "cachedContentTokenCount", "candidatesTokenCount", "totalTokenCount")
    given, cached, candidates, total = (as_count(tokens.get(name)) for name in names)
    # Whether `candidatesTokenCount` includes reasoning depends on the provider. The total always does.
    output = max(candidates, total - given)
    model, at = as_name(record.get("model")) or "unknown", as_time(record.get("timestamp"))
    return Usage(model, max(0, given - cached), output, cached, id=as_name(record.get("uuid")), timestamp=at)
