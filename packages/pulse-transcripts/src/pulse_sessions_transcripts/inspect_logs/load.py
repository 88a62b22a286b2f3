"""Reads Inspect's evaluation logs. Each sample, in each epoch, is a session."""

from collections.abc import Iterator

from pulse_sessions import Outcome, Session, ToolKind, Usage
from pulse_sessions.loading import Source, as_count, as_mapping, as_name, as_text, as_time
from pulse_sessions.text import quote

from pulse_sessions_transcripts.common.building import Record, as_cost, as_records
from pulse_sessions_transcripts.common.dialogue import Dialogue, spoken_text
from pulse_sessions_transcripts.common.documents import documents
from pulse_sessions_transcripts.common.rewards import first_reward
from pulse_sessions_transcripts.inspect_logs.archive import header_and_samples
from pulse_sessions_transcripts.inspect_logs.detect import ZIP_MARK

_KINDS: dict[str, ToolKind] = {"bash_session": "shell"}
_ATTACHMENT = "attachment://"
_TOKEN_KEYS = ("input_tokens", "output_tokens", "input_tokens_cache_read", "input_tokens_cache_write")


def load(source: Source) -> Iterator[Session]:
    """The samples of an `.eval` or `.json` log, one at a time."""
    for header, sample in _samples(source):
        if (session := _session(as_mapping(header.get("eval")), sample, source)).messages:
            yield session


def _samples(source: Source) -> Iterator[tuple[Record, Record]]:
    if source.head.startswith(ZIP_MARK):
        members = header_and_samples(source)
        header = next(members)
        yield from ((header, sample) for sample in members)
    else:
        yield from ((log, sample) for log in documents(source) for sample in as_records(log.get("samples")))


def _session(run: Record, sample: Record, source: Source) -> Session:
    dialogue = Dialogue(_KINDS)
    codes = _exit_codes(as_records(sample.get("events")))
    for message in as_records(sample.get("messages")):
        _add(dialogue, message, as_mapping(sample.get("attachments")), codes, source)
    started_at = as_time(sample.get("started_at") or run.get("created"))
    for model, tokens in as_mapping(sample.get("model_usage")).items():
        given, output, read, written = (as_count(as_mapping(tokens).get(key)) for key in _TOKEN_KEYS)
        cost = as_cost(as_mapping(tokens).get("total_cost"))
        dialogue.usage.append(Usage(model, given, output, read, written, cost, timestamp=started_at))
    task, sample_id = as_name(run.get("task")) or source.stem, as_name(sample.get("id")) or ""
    epoch = as_count(sample.get("epoch"))
    scores = {
        quote(name): _score(as_mapping(each).get("value")) for name, each in as_mapping(sample.get("scores")).items()
    }
    return dialogue.session(
        as_name(sample.get("uuid")) or f"{task}-{sample_id}-{epoch}",
        "inspect",
        model=run.get("model"),
        started_at=started_at,
        ended_at=as_time(sample.get("completed_at")) or started_at,
        interactive=False,
        has_exit_codes=dialogue.every_command_has_an_exit_code(),
        harness_version=as_name(as_mapping(run.get("packages")).get("inspect_ai")),
        details={"inspect": {"task": quote(task), "sample": quote(sample_id), "epoch": epoch, "scores": scores}}
        | first_reward(scores.values()),
    )


def _score(value: object) -> object:
    return value if isinstance(value, int | float) else quote(as_text(value))


def _add(
    dialogue: Dialogue, message: Record, attachments: Record, codes: dict[str | None, object], source: Source
) -> None:
    role, text = message.get("role"), spoken_text(message.get("content"))
    if text.startswith(_ATTACHMENT):
        text = as_text(attachments.get(text.removeprefix(_ATTACHMENT), text))
    if role == "user":
        # After the first reply, a user message is the solver's own nudge unless the data set or an operator wrote it.
        is_opening = all(earlier.role != "assistant" for earlier in dialogue.messages)
        if is_opening or message.get("source") in ("input", "operator"):
            dialogue.prompt(text)
        else:
            dialogue.note(text)
    elif role == "assistant":
        asked = as_records(message.get("tool_calls"))
        calls = [dialogue.call(call.get("id"), call.get("function"), call.get("arguments")) for call in asked]
        dialogue.reply(text, calls, model=message.get("model"))
    elif role == "tool":
        call_id, error = as_name(message.get("tool_call_id")), as_mapping(message.get("error"))
        is_command = call_id in dialogue.calls and dialogue.calls[call_id].name in ("bash", "python")
        outcome: Outcome | None = "blocked" if error.get("type") == "approval" else None
        text, code = as_text([error.get("message"), text]), codes.get(call_id) if is_command else None
        dialogue.result(call_id, text, failed=bool(error), exit_code=code, outcome=outcome)
    elif role != "system":
        source.skip(f"message of unknown role {as_name(role)}")


def _exit_codes(events: list[Record]) -> dict[str | None, object]:
    """By call id. They are only in the sandbox's events, which lie in the call's span or, in old logs, in the call."""
    codes: dict[str | None, object] = {}
    call_of_span: dict[str | None, str | None] = {}
    newest_span = None
    for event in events:
        kind, span = event.get("event"), as_name(event.get("span_id"))
        if kind == "span_begin" and event.get("type") == "tool":
            newest_span = as_name(event.get("id"))
            call_of_span[newest_span] = None
        elif kind == "tool":
            call_id = as_name(event.get("id"))
            if own_span := span if span in call_of_span and not call_of_span[span] else newest_span:
                call_of_span[own_span] = call_id
            for command in filter(_is_command, as_records(event.get("events"))):
                codes[call_id] = command.get("result")
        elif _is_command(event) and call_of_span.get(span):
            codes[call_of_span[span]] = event.get("result")
    return codes


def _is_command(event: Record) -> bool:
    return event.get("event") == "sandbox" and event.get("action") == "exec"
