"""Picks and scores one session."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

from pulse_sessions._cli.app import app
from pulse_sessions._cli.card import print_card
from pulse_sessions._cli.options import ChosenSink, Sharing, takes_stdout, write_sinks
from pulse_sessions._cli.output import console, print_json, print_prompt
from pulse_sessions._feedback.personal import personalised, try_to_remember, weights_note
from pulse_sessions._model.analysis import Analysis
from pulse_sessions._model.codec import analysis_to_json
from pulse_sessions._model.session import Session
from pulse_sessions._notice import notice
from pulse_sessions._reading.formats import skipped_summary
from pulse_sessions._reading.source import MALFORMED_LINE, Source
from pulse_sessions._scan.finding import find_session


def score_one(
    *,
    file: Path | None,
    prefix: str | None,
    format: str | None,
    task_type: str | None,
    as_json: bool,
    strict: bool,
    sinks: Sequence[ChosenSink],
    sharing: Sharing,
    judge_options: Mapping[str, Any] | None,
) -> int:
    engine = app().engine(task_type)
    session, source = pick(file, prefix, format)
    analysis = engine.analyse(session)
    if malformed := source.skipped[MALFORMED_LINE]:
        analysis = attrs.evolve(analysis, details={**analysis.details, "malformed_lines": malformed})
    app().report_failures(analysis.engine.failed)
    if judge_options is not None:
        analysis = engine.judge(session, analysis, judge_options)
    # The score of a named file, which may be anyone's, or of one that is handed on should be the same on every machine.
    shown = sharing.apply(analysis if file or any(sharing) else personalised(analysis, engine))
    write_sinks(sinks, lambda: [shown])
    prompt = analysis.details.get("deep", {}).get("prompt")
    try:
        if not takes_stdout(sinks):
            _show(shown, as_json, prompt)
    finally:  # After the card, which a busy store must not hold up; and also when `| head` closed the pipe.
        if not prompt:  # A dry run is nothing to rate or keep.
            try_to_remember(analysis)
    return int(strict and bool(source.skipped or analysis.engine.failed))


def _show(analysis: Analysis, as_json: bool, prompt: Any) -> None:
    if as_json:
        print_json(analysis_to_json(analysis))
    elif prompt:
        print_prompt(prompt)
    else:
        print_card(analysis)
        if note := weights_note(analysis):
            console().print(f"\n{note}", style="dim")


def pick(file: Path | None, prefix: str | None, format: str | None) -> tuple[Session, Source]:
    session, source = find_session(app().registry, file=file, prefix=prefix, format=format)
    if summary := skipped_summary(source):
        notice(f"{source.path}: {summary}")
    return session, source
