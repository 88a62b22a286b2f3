"""`pulse agreement`."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
from pulse_sessions import PulseError
from pulse_sessions.cli import app, json_option, notice, print_json, print_prompt
from pulse_sessions.storage import check_output
from pulse_sessions.text import quote

from pulse_sessions_judge.agreement import measure
from pulse_sessions_judge.agreement.kappa import Cell, worst
from pulse_sessions_judge.agreement.labels import ANY_PROBLEM, Labels, read_labels
from pulse_sessions_judge.agreement.manifest import members_of
from pulse_sessions_judge.agreement.report import Report, print_report
from pulse_sessions_judge.agreement.sample import Member, sample
from pulse_sessions_judge.judging.prompt import Ask
from pulse_sessions_judge.judging.rubric import QUESTIONS
from pulse_sessions_judge.judging.run import Run
from pulse_sessions_judge.judging.store import Check, Store, is_cache
from pulse_sessions_judge.plugin import MODEL_OPTIONS

_DEFAULT_LIMIT = 100
_EXIT_CODES = {"PASS": 0, "FAIL": 1, "not evaluated": 2}
_FILE = click.Path(path_type=Path, dir_okay=False)
# No focus: excerpts chosen by the detectors would steer the judge towards agreeing with them.
_BLIND = Ask()


@click.command()
@click.option("--corpus", type=click.Path(path_type=Path), help="A folder or file of sessions.  [default: corpus]")
@click.option("--limit", type=click.IntRange(1), help="Most sessions to judge.  [default: 100, or the whole manifest]")
@click.option("--manifest", type=_FILE, help="Judge the members of this `pulse corpus select` manifest.")
@click.option("--labels", "labels_file", type=_FILE, help="Also compare with your own labels (CSV or JSON Lines).")
@click.option("--cache", type=_FILE, help="Keep verdicts in this file instead of Pulse's own.")
@json_option
@click.pass_context
def agreement(
    context: click.Context,
    /,
    corpus: Path | None,
    limit: int | None,
    manifest: Path | None,
    labels_file: Path | None,
    cache: Path | None,
    as_json: bool,
    **judge_options: Any,
) -> None:
    """Measure the --deep judge with Cohen's kappa. Sends redacted sessions to the model.

    Exits 0 for PASS, 1 for FAIL or an error, and 2 when the gate could not be evaluated.
    """
    engine = app().engine()
    labels = read_labels(labels_file) if labels_file else {}
    run = Run(engine, judge_options, cache and _usable_cache(cache))
    if manifest:
        members = members_of(manifest, corpus, engine, limit)
    elif (corpus := corpus or Path("corpus")).exists():
        members = sample(corpus, engine, limit or _DEFAULT_LIMIT, labels.keys())
    else:
        raise PulseError(f"there is no corpus at {corpus}; name a folder of sessions with --corpus")
    if not members:
        raise PulseError(f"{manifest or corpus} has no session with text that is long enough to score")
    if labels:
        _check_labels(labels, members)
    if judge_options["dry_run"]:
        _preview(run, members, as_json)
        return
    judged = _judge_all(run, members)
    cells = measure.against_detectors(judged, engine, sorted({member.stratum for member in members}))
    label_cells = measure.against_labels(judged, labels)
    _record(run.store, "detectors", cells)
    _record(run.store, "labels", label_cells)
    trusted = run.store.trusted()
    report = Report(
        judge=run.identity,
        n=len(judged),
        run=run.spent([each.response for each in judged]) | {"engine": engine.fingerprint},
        cells=cells,
        label_cells=label_cells,
        rates=measure.rates(judged),
        evidence_grounding=measure.grounding(judged),
        provisional=[name for name in QUESTIONS if name not in trusted],
    )
    if as_json:
        print_json(report.to_json())
    else:
        print_report(report)
    context.exit(_EXIT_CODES[report.outcome])


agreement.params += MODEL_OPTIONS


def _usable_cache(path: Path) -> Path:
    """Refuses a transcript or another database. hermes-pulse's JSON cache answers another prompt, so it is left."""
    if is_cache(path):
        return path
    check_output(path, app().registry)
    if not path.is_file():
        return path
    with path.open("rb") as file:
        if not file.read(64).lstrip().startswith(b"{"):
            return path
    beside = path.with_name(f"{path.name}.db")
    notice(f"{path} is a JSON cache for another prompt; using {beside}")
    return _usable_cache(beside)


def _check_labels(labels: Labels, members: Sequence[Member]) -> None:
    counts = Counter(member.session.id for member in members if member.session.id in labels)
    if not counts:
        example = quote(members[0].session.id, 60)
        raise PulseError(f"no label names a session to be judged; their ids look like '{example}'")
    if (repeated := counts.most_common(1)[0])[1] > 1:
        raise PulseError(f"several sessions have the id '{quote(repeated[0], 60)}', so its label is ambiguous")
    if unused := len(labels) - len(counts):
        notice(f"{unused:,} of {len(labels):,} labelled sessions are not judged: absent, too short or over --limit")


def _preview(run: Run, members: Sequence[Member], as_json: bool) -> None:
    previews = [{"session_id": quote(member.session.id), **run.preview(member.session, _BLIND)} for member in members]
    if as_json:
        print_json({"judge": run.identity, "sessions": previews})
    else:
        for preview in previews:
            print_prompt(preview["prompt"])


def _judge_all(run: Run, members: Sequence[Member]) -> list[measure.Judged]:
    judged = []
    for member in members:
        try:
            judged.append(measure.Judged(member, run.ask(member.session, _BLIND)))
        except PulseError:
            if judged:
                notice(f"stopped after {len(judged):,} of {len(members):,} sessions; a rerun resumes from the cache")
            raise
    return judged


def _record(store: Store, against: Check, cells: Sequence[Cell]) -> None:
    """A run that could not be evaluated leaves the last result standing."""
    outcome = worst([cell.outcome for cell in cells])
    measured = {cell.signal for cell in cells}
    if outcome == "FAIL":
        store.record_gate(against, ())
    elif outcome == "PASS":
        store.record_gate(against, QUESTIONS if against == "detectors" or ANY_PROBLEM in measured else measured)
