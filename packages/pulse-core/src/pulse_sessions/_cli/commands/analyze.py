"""`pulse analyze`: version 1 of the JSON protocol that harness adapters speak. Keys may be added, never changed."""

import json
import sys
from collections.abc import Iterator
from typing import Any

import click

from pulse_sessions._cli.app import app
from pulse_sessions._cli.options import JudgedCommand, task_type_option
from pulse_sessions._model.analysis import Analysis
from pulse_sessions._model.codec import analysis_to_json
from pulse_sessions._model.session import Session
from pulse_sessions._reading.chat import chat_messages
from pulse_sessions._reading.source import MAX_LINE_BYTES, parse_json
from pulse_sessions._reading.values import as_name
from pulse_sessions._text.encoding import decode_text
from pulse_sessions._text.quoting import quote
from pulse_sessions._view.view import View

SCHEMA_VERSION = 1
_ROLES = ("user", "assistant", "tool", "other", "system")
_QUOTES = 2


@click.command(cls=JudgedCommand)
@task_type_option
@click.option("--remember", is_flag=True, help="Apply learned weights, and keep the analysis for `pulse rate`.")
@click.option("--background", is_flag=True, help="As --remember, but `pulse rate` needs --session to rate it.")
@click.option("--card", is_flag=True, help="Add the card as plain text, under the key `card`.")
@click.pass_context
def analyze(
    context: click.Context,
    /,
    task_type: str | None,
    remember: bool,
    background: bool,
    card: bool,
    deep: bool,
    **judge_options: Any,
) -> None:
    """Read one JSON request from stdin and print its analysis as one line of JSON."""
    try:
        request = _read_request()
    except ValueError as error:
        click.echo(f"pulse protocol error: {quote(str(error))}", err=True)
        context.exit(2)
    session = _session(request)
    engine = app().engine(task_type)
    view = engine.view(session)
    analysis = engine.analyse(view)
    app().report_failures(analysis.engine.failed)
    if deep:
        analysis = engine.judge(session, analysis, judge_options)
    if remember or background:
        from pulse_sessions._feedback.personal import personalised, try_to_remember

        try_to_remember(analysis, background=background)
        analysis = personalised(analysis, engine)
    response = _response(request, view, analysis)
    if card:
        from pulse_sessions._cli.card import card_text
        from pulse_sessions._feedback.personal import weights_note

        response["card"] = "\n\n".join(filter(None, (card_text(analysis), weights_note(analysis))))
    click.echo(json.dumps(response, sort_keys=True))


def _read_request() -> dict[str, Any]:
    data = sys.stdin.buffer.read(MAX_LINE_BYTES + 1)
    if len(data) > MAX_LINE_BYTES:
        raise ValueError(f"the request is over the limit of {MAX_LINE_BYTES >> 20} MiB")
    if not data.strip():
        raise ValueError("stdin is empty; it takes one JSON request")
    try:
        request = parse_json(decode_text(data))
    except ValueError as error:
        raise ValueError(f"the request is not valid JSON: {error}") from None
    if not isinstance(request, dict):
        raise ValueError("the request must be a JSON object")
    for fault in _faults(request):
        raise ValueError(fault)
    return request


def _faults(request: dict[str, Any]) -> Iterator[str]:
    for key in ("schema_version", "harness", "session_id", "branch_leaf_id", "messages"):
        if key not in request:
            yield f"{key} is missing"
    if request["schema_version"] != SCHEMA_VERSION or request["schema_version"] is True:
        yield f"schema_version must be {SCHEMA_VERSION}, not {request['schema_version']!r}"
    for key in ("harness", "session_id"):
        if not isinstance(request[key], str) or not request[key]:
            yield f"{key} must be a string that is not empty"
    if not isinstance(request["branch_leaf_id"], str | None):
        yield "branch_leaf_id must be a string"
    if not isinstance(request["messages"], list):
        yield "messages must be a list"
    for position, message in enumerate(request["messages"]):
        if not isinstance(message, dict):
            yield f"messages[{position}] must be an object"
        elif as_name(message.get("id")) is None:
            yield f"messages[{position}].id is missing"
        elif message.get("role") not in _ROLES:
            yield f"messages[{position}].role must be one of {', '.join(_ROLES)}"
        elif not isinstance(message.get("content"), str | list | None):
            yield f"messages[{position}].content must be text, null or a list"


def _session(request: dict[str, Any]) -> Session:
    cost = request.get("cost_usd")
    return Session(
        id=request["session_id"],
        harness=request["harness"],
        messages=chat_messages(request["messages"]),
        model=as_name(request.get("model")) or "unknown",
        provider=as_name(request.get("provider")) or "unknown",
        path=as_name(request.get("session_file")),
        project=as_name(request.get("cwd")),
        cost_usd=float(cost) if isinstance(cost, int | float) and 0 < cost < sys.float_info.max else None,
        running=request.get("running") is True,
    )


def _response(request: dict[str, Any], view: View, analysis: Analysis) -> dict[str, Any]:
    response = analysis_to_json(analysis)
    return response | {
        "schema_version": SCHEMA_VERSION,
        "branch_leaf_id": request["branch_leaf_id"],
        "score": 100 if analysis.score is None else analysis.score,
        "message_count": analysis.metrics.total_turns,
        "user_turn_count": analysis.metrics.user_turns,
        "signals": [s | {"id": s["name"], "evidence": s["evidence"][:_QUOTES]} for s in response["signals"]],
        "coaching": [signal.label for signal in analysis.signals],
        "runtime_logs": [
            {"module": result.name or "unknown", "error": quote(result.text), "severity": "error"}
            for message in view.session.messages
            for result in (message, *message.results)
            if result.outcome != "ok"
        ],
        "error": None,
    }
