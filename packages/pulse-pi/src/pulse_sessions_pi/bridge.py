"""The hidden commands that the extension calls. An installed copy of it may be older than this code."""

import json
import sys
from collections.abc import Mapping
from typing import Any

import attrs
import click
from pulse_sessions import Session, live
from pulse_sessions.cli import app
from pulse_sessions.loading import as_count, as_mapping, as_name, as_time, chat_messages, parse_json

ASK_FOR_WHOLE = "whole"


def _read_line() -> Mapping[str, Any]:
    return as_mapping(parse_json(sys.stdin.buffer.readline()))


def _session(request: Mapping[str, Any]) -> Session:
    messages = chat_messages(request["messages"])
    return Session(request["session_id"], "pi", messages, project=as_name(request.get("cwd")))


@click.command("live", hidden=True)
@click.argument("moment", type=click.Choice(["mid_turn", "turn_end"]))
@click.option("--nudge", is_flag=True)
def live_check(moment: live.Moment, nudge: bool) -> None:
    """Read an `analyze` request on one line and print what to say. A `partial` one may be asked for in whole."""

    def whole() -> Session:
        click.echo(ASK_FOR_WHOLE)
        return _session(_read_line())

    alert = live.Alert()
    with live.silenced("pi hook"):
        request = _read_line()
        more = whole if request.get("partial") else None
        alert = live.check(_session(request), moment, nudge=nudge, engine=app().engine(), whole=more)
    click.echo(json.dumps(attrs.asdict(alert)))


@click.command("history", hidden=True)
@click.argument("table", type=click.Choice(["trends", "models"]))
def history_table(table: str) -> None:
    """Print trends or models. The running session's part comes from stdin, as the store knows nothing of branches."""
    from pulse_sessions import feedback

    request = _read_line()
    session_id = str(request.get("session_id"))
    branch = [
        feedback.Entry(
            session_id=session_id,
            harness="pi",
            model=as_name(result.get("model")) or "unknown",
            task_type=as_name(result.get("task_type")) or "chat",
            score=as_count(result.get("score")),
            time=as_time(analysis.get("timestamp")) or 0,
            problems=tuple(dict.fromkeys(s["name"] for s in result.get("signals", ()) if s["severity"] != "info")),
        )
        for analysis in request.get("analyses", ())
        if (result := as_mapping(analysis.get("result"))).get("status") == "ok"
    ]
    if branch:
        branch[-1] = attrs.evolve(branch[-1], useful=request.get("useful"), solved=request.get("solved"))
    others = [entry for entry in feedback.history("pi") if entry.session_id != session_id]
    if table == "models":
        click.echo(feedback.models_text([*branch[-1:], *others]))
        return
    sections = [f"This branch\n{feedback.trends_text(branch[-20:], show_ids=False)}"] if branch else []
    sections += [f"Other Pi sessions\n{feedback.trends_text(others[:20])}"] if others else []
    click.echo("\n\n".join(sections) or "Nothing has been scored on this branch yet. Try /pulse.")
