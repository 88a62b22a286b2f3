"""The `otlp` sinks: each score and signal as an OpenTelemetry GenAI evaluation event."""

import contextlib
import itertools
import logging
import os
import re
import sqlite3
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, wait
from typing import Any
from urllib.parse import urlsplit

import attrs

from pulse_sessions._errors import PulseError
from pulse_sessions._model.analysis import Analysis
from pulse_sessions._notice import notice
from pulse_sessions._plugins import extras
from pulse_sessions._settings import data_folder
from pulse_sessions._store.database import open_database, transaction
from pulse_sessions._text.figures import counted
from pulse_sessions._text.quoting import quote
from pulse_sessions._text.sharing import short_hash, without_text

_EVENT_NAME = "gen_ai.evaluation.result"
_TEXT_VARIABLE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
_TEXT_VALUES = ("true", "event_only", "span_and_event")
_BATCH_EVENTS = 500
_DEFAULT_TIMEOUT_S = 10
_MIGRATIONS = (("CREATE TABLE sent (endpoint TEXT, event TEXT, PRIMARY KEY (endpoint, event)) WITHOUT ROWID",),)


@attrs.frozen
class _Event:
    key: str
    """Equal when a later scan finds the same result."""
    attributes: dict[str, Any]
    time: float | None
    trace_id: str | None
    span_id: str | None


def write(analyses: Iterable[Analysis], destination: str | None) -> None:
    """Sends every event."""
    _send(analyses, destination, only_new=False)


def write_new(analyses: Iterable[Analysis], destination: str | None) -> None:
    """Sends the events that this endpoint has not had. A session that is still running waits for a later run."""
    _send((analysis for analysis in analyses if not analysis.running), destination, only_new=True)


def _send(analyses: Iterable[Analysis], destination: str | None, *, only_new: bool) -> None:
    endpoint = _endpoint(destination)
    with_text = os.environ.get(_TEXT_VARIABLE, "").strip().lower() in _TEXT_VALUES
    events: Iterator[_Event] = (event for analysis in analyses for event in _events(analysis, with_text))
    receiver, sent = short_hash(endpoint), 0  # Hashed, since an address may hold a key.
    with _exporter(endpoint) as export, open_database(data_folder() / "otlp.db", _MIGRATIONS) as store:
        if only_new:
            events = (event for event in events if not _was_sent(store, receiver, event))
        while batch := list(itertools.islice(events, _BATCH_EVENTS)):
            if reason := export(batch):
                raise PulseError(f"the otlp sink delivered {counted(sent, 'event')}, and then failed: {reason}")
            with transaction(store):
                store.executemany("REPLACE INTO sent VALUES (?, ?)", [(receiver, event.key) for event in batch])
            sent += len(batch)
    notice(f"sent {counted(sent, 'event')} to {urlsplit(endpoint).hostname}")


def _was_sent(store: sqlite3.Connection, receiver: str, event: _Event) -> bool:
    return bool(store.execute("SELECT 1 FROM sent WHERE endpoint = ? AND event = ?", (receiver, event.key)).fetchone())


def _endpoint(destination: str | None) -> str:
    """The address for logs. The SDK would fall back on localhost, but Pulse sends only where it was told to."""
    variable = os.environ.get
    if variable("OTEL_SDK_DISABLED", "").strip().lower() == "true":
        raise PulseError("the otlp sink cannot send while OTEL_SDK_DISABLED is true")
    protocol = variable("OTEL_EXPORTER_OTLP_LOGS_PROTOCOL") or variable("OTEL_EXPORTER_OTLP_PROTOCOL")
    if protocol and protocol != "http/protobuf" and not destination:
        raise PulseError(
            f"the otlp sink speaks http/protobuf, not {quote(protocol)}; "
            "name the collector's HTTP port, such as --sink otlp=http://HOST:4318"
        )
    base = destination or variable("OTEL_EXPORTER_OTLP_ENDPOINT")
    endpoint = None if destination else variable("OTEL_EXPORTER_OTLP_LOGS_ENDPOINT")
    endpoint = endpoint or (base and f"{base.rstrip('/').removesuffix('/v1/logs')}/v1/logs")
    if not endpoint or not re.match(r"https?://[^/\s]", endpoint):
        raise PulseError(
            "the otlp sink needs an http or https address: use --sink otlp=URL or OTEL_EXPORTER_OTLP_ENDPOINT"
        )
    return endpoint


def _events(analysis: Analysis, with_text: bool) -> Iterator[_Event]:
    if analysis.score is None:
        return
    bare = without_text(analysis)
    explained = analysis if with_text else bare
    trace_id, span_id = bare.details.get("trace_id"), bare.details.get("span_id")
    common = {
        # A traced session's id came from the user's own telemetry, and must match it there.
        "gen_ai.conversation.id": quote(analysis.session_id) if trace_id else bare.session_id,
        "gen_ai.request.model": bare.model,
        "pulse.harness": bare.harness,
        "pulse.task_type": bare.task_type,
        "pulse.engine": bare.engine.fingerprint,
        **{f"pulse.tag.{key}": quote(value) for key, value in analysis.details.get("export_tags", {}).items()},
    }
    # Runs of one task may share their id and prompt. Their start tells them apart or, without one, their file.
    start = round(bare.started_at * 1000) if bare.started_at else bare.details.get("origin_id")
    session = (bare.harness, bare.session_id, start, bare.prompt_hash)

    def event(mark: object, name: str, value: float, label: str, words: Sequence[str], **more: Any) -> _Event:
        attributes = common | {f"pulse.{key}": each for key, each in more.items()}
        attributes |= {"gen_ai.evaluation.name": f"pulse.{name}", "gen_ai.evaluation.score.label": label}
        attributes["gen_ai.evaluation.score.value"] = float(value)
        attributes["gen_ai.evaluation.explanation"] = "\n".join(quote(line, 300) for line in words)
        return _Event(short_hash(ascii((session, name, mark))), attributes, bare.ended_at, trace_id, span_id)

    problems = list(dict.fromkeys(signal.label for signal in explained.signals if signal.penalty))
    yield event(analysis.score, "score", analysis.score, str(analysis.colour), problems or ["no points were lost"])
    seen = Counter[object]()
    for signal, named in zip(explained.signals, bare.signals, strict=True):
        seen[place := (named.name, signal.messages[:1])] += 1
        words = (signal.label, *signal.evidence)
        name = f"signal.{named.name}"
        yield event((place, seen[place]), name, signal.penalty, signal.severity, words, blame=signal.target)


class _Complaints(logging.Handler):
    """Keeps the SDK's latest log message, which is the only place where it says why a delivery failed."""

    latest = "the SDK gave no reason"

    def emit(self, record: logging.LogRecord) -> None:
        self.latest = quote(record.getMessage(), 300)


def _before_deadline(request: Callable[[], object]) -> object:
    """The request's result, or None if it takes too long. The SDK's own time-out starts again with each byte."""
    setting = os.environ.get("OTEL_EXPORTER_OTLP_LOGS_TIMEOUT") or os.environ.get("OTEL_EXPORTER_OTLP_TIMEOUT") or ""
    seconds = float(setting) if re.fullmatch(r"\d{1,6}(?:\.\d+)?", setting.strip()) else _DEFAULT_TIMEOUT_S
    future: Future[object] = Future()

    def run() -> None:
        try:
            future.set_result(request())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()  # A pool's thread would be waited for at exit.
    # Twice the SDK's limit, so that the SDK normally gives up first, and says why.
    return future.result() if wait([future], 2 * seconds).done else None


@contextlib.contextmanager
def _exporter(endpoint: str) -> Iterator[Callable[[Sequence[_Event]], str | None]]:
    """A function that sends a batch and gives the reason if that failed. The SDK's own batching would hide it."""
    try:
        from opentelemetry import trace
        from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter
        from opentelemetry.sdk import logs, resources
        from opentelemetry.sdk.logs import export
    except ImportError:
        raise PulseError(extras.install_hint("the otlp sink", "otlp")) from None

    resource = resources.Resource.create()
    if str(resource.attributes.get("service.name")).startswith("unknown_service"):
        resource = resource.merge(resources.Resource({"service.name": "pulse"}))
    provider = logs.LoggerProvider(resource, shutdown_on_exit=False)
    collected = export.InMemoryLogRecordExporter()
    provider.add_log_record_processor(export.SimpleLogRecordProcessor(collected))
    logger, exporter, complaints = provider.get_logger("pulse"), OTLPLogExporter(endpoint), _Complaints(logging.WARNING)

    def send(batch: Sequence[_Event]) -> str | None:
        for event in batch:
            span = trace.SpanContext(int(event.trace_id or "0", 16), int(event.span_id or "0", 16), is_remote=True)
            logger.emit(
                event_name=_EVENT_NAME,
                timestamp=round(event.time * 1e9) if event.time and 0 < event.time < 9e9 else None,
                context=trace.set_span_in_context(trace.NonRecordingSpan(span)),
                attributes=event.attributes,
            )
        records = collected.get_finished_logs()
        collected.clear()
        result = _before_deadline(lambda: exporter.export(records))
        if result is None:
            return "no complete answer came in time"
        return None if result == export.LogRecordExportResult.SUCCESS else complaints.latest

    logging.getLogger("opentelemetry").addHandler(complaints)
    try:
        yield send
    finally:
        exporter.shutdown()
        provider.shutdown()
        logging.getLogger("opentelemetry").removeHandler(complaints)
