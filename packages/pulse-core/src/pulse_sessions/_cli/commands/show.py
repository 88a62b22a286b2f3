"""`pulse show`."""

import json
from pathlib import Path
from typing import Any

import click

from pulse_sessions._cli.app import app
from pulse_sessions._cli.card import MARKS
from pulse_sessions._cli.options import json_option, session_options, task_type_option
from pulse_sessions._cli.output import console, print_json
from pulse_sessions._cli.single import pick
from pulse_sessions._errors import PulseError
from pulse_sessions._model.analysis import Analysis
from pulse_sessions._model.session import Message, ToolCall
from pulse_sessions._text.figures import short_id
from pulse_sessions._text.quoting import printable, quote
from pulse_sessions._text.redaction.sessions import Redactor

_EDGE_LINES, _LINE_WIDTH = 5, 400
_SPEAKERS = {"user": ("user", "bold cyan"), "assistant": ("agent", "bold"), "tool": ("tool", "dim")}


@click.command()
@click.argument("position", required=False, type=click.IntRange(min=0))
@session_options
@click.option(
    "--context", "-C", default=3, show_default=True, type=click.IntRange(min=0), help="Messages on each side."
)
@click.option("--full", is_flag=True, help="Do not shorten long messages.")
@task_type_option
@json_option
def show(
    position: int | None,
    file: Path | None,
    prefix: str | None,
    format: str | None,
    context: int,
    full: bool,
    task_type: str | None,
    as_json: bool,
) -> None:
    """Print the conversation around POSITION, with signals marked.

    Without POSITION it shows the turning point, or the end of a session that has none.
    """
    session, _ = pick(file, prefix, format)
    analysis = app().engine(task_type).analyse(session)
    app().report_failures(analysis.engine.failed)
    last = len(session.messages) - 1
    if last < 0:
        raise PulseError("the session has no messages")
    if position is None:
        position = last if analysis.turning_point is None else analysis.turning_point
    if position > last:
        raise PulseError(f"there is no message {position}; this session's positions run from 0 to {last}")
    window = range(max(0, position - context), min(last, position + context) + 1)
    redactor = Redactor(session)
    entries = [_entry(at, session.messages[at], analysis, redactor, full) for at in window]
    if as_json:
        about = {"session_id": analysis.session_id, "position": position, "turning_point": analysis.turning_point}
        print_json({**about, "messages": entries})
        return
    output = console()
    score = "not scored" if analysis.score is None else f"{analysis.score}/100"
    output.print(f"{short_id(session.id)} · {score} · messages {window[0]} to {window[-1]} of 0 to {last}", style="dim")
    for entry in entries:
        _print(entry, position, analysis.turning_point)


def _entry(position: int, message: Message, analysis: Analysis, redactor: Redactor, full: bool) -> dict[str, Any]:
    parts = (message, *message.results)
    return {
        "position": position,
        "role": message.role,
        "name": message.name and quote(message.name, 60),
        "event": message.event,
        "outcome": next((part.outcome for part in parts if part.outcome != "ok"), "ok"),
        "text": _shortened(redactor.text(printable("\n".join(part.text for part in parts))), full),
        "calls": [
            {"name": quote(call.name, 60), "arguments": _shortened(_arguments(call, redactor), full)}
            for call in message.calls
        ],
        "signals": [
            {"name": signal.name, "severity": signal.severity, "label": signal.label}
            for signal in analysis.signals
            if position in signal.messages
        ],
    }


def _arguments(call: ToolCall, redactor: Redactor) -> str:
    texts = {
        name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
        for name, value in redactor.value(call.arguments).items()
    }
    return redactor.text(printable("\n".join(f"{name}: {text}" for name, text in texts.items())))


def _shortened(text: str, full: bool) -> str:
    """Give it text that is already redacted: a cut could split a private key, which spans lines."""
    lines = text.strip("\n").expandtabs(4).split("\n")
    if not full:
        if (hidden := len(lines) - 2 * _EDGE_LINES) > 1:
            lines[_EDGE_LINES:-_EDGE_LINES] = [f"… {hidden} lines (--full shows them)"]
        lines = [line if len(line) <= _LINE_WIDTH else line[:_LINE_WIDTH] + "…" for line in lines]
    return "\n".join(lines)


def _print(entry: dict[str, Any], chosen: int, turning_point: int | None) -> None:
    from rich.text import Text

    speaker, style = _SPEAKERS.get(entry["role"], (entry["role"], "dim"))
    heading = Text(f"\n{'▶' if entry['position'] == chosen else ' '} {entry['position']} ", "bold")
    heading.append(" ".join(filter(None, (speaker, entry["name"], entry["event"]))), style)
    if entry["outcome"] != "ok":
        heading.append(f"  {entry['outcome']}", "red")
    if entry["position"] == turning_point:
        heading.append("  turning point", "bold magenta")
    body = [Text(entry["text"], "dim" if entry["role"] in ("tool", "system") else "")] if entry["text"] else []
    body += [Text.assemble((f"→ {call['name']} ", "green"), call["arguments"]) for call in entry["calls"]]
    for signal in entry["signals"]:
        mark, colour = MARKS[signal["severity"]]
        body.append(Text(f"{mark} {quote(signal['name'])}: {signal['label']}", colour))
    output = console()
    output.print(heading)
    for part in body:
        for line in part.wrap(output, max(20, output.width - 4), overflow="fold"):
            line.rstrip()
            output.print(Text.assemble("    " * bool(line), line), soft_wrap=True)
