"""`pulse validate`."""

from collections.abc import Mapping
from pathlib import Path

import attrs
import click
from pulse_sessions import PulseError
from pulse_sessions.cli import app, json_option, print_json, task_type_option
from pulse_sessions.text import counted

from pulse_sessions_lab.display import UNKNOWN, figure, print_table, say, span
from pulse_sessions_lab.options import PATH, seed_option
from pulse_sessions_lab.stats.ranking import Estimate
from pulse_sessions_lab.validate import measures
from pulse_sessions_lab.validate.cases import read_cases


@attrs.frozen
class Validation:
    fingerprint: str
    seed: int
    unlabelled: int
    overall: measures.Separation
    subsets: Mapping[str, measures.Separation]
    signals: Mapping[str, measures.SignalRecord]
    turning_points: measures.TurningPoints | None
    corrections: measures.Corrections | None


@click.command()
@click.argument("data", nargs=-1, required=True, type=PATH)
@click.option("--labels", type=PATH, help="A CSV file with the columns session_id and label.")
@seed_option
@task_type_option
@json_option
def validate(data: tuple[Path, ...], labels: Path | None, seed: int, task_type: str | None, as_json: bool) -> None:
    """Measure how well the score and each signal tell your bad sessions from your good ones.

    Label the sessions in DATA by a "label": "good" or "bad" beside their "messages", by sorting them into folders named
    good and bad, or in a --labels file.
    """
    engine = app().engine(task_type)
    cases, unlabelled = read_cases(data, labels, engine)
    if not cases:
        raise PulseError(
            f'found {counted(unlabelled, "session")} and no label for any. Add "label": "good" or "bad" to each, '
            "sort them into folders named good and bad, or give --labels"
        )
    subsets = measures.by_subset(cases)
    result = Validation(
        fingerprint=engine.fingerprint,
        seed=seed,
        unlabelled=unlabelled,
        overall=measures.separation(cases, seed),
        subsets={name: measures.separation(subset, seed) for name, subset in subsets.items() if any(subsets)},
        signals=measures.signal_records(cases, engine.detectors),
        turning_points=measures.turning_points(cases),
        corrections=measures.corrections(cases),
    )
    if as_json:
        print_json(attrs.asdict(result))
    else:
        _print_scores(result)
        _print_signals(result)


def _print_scores(result: Validation) -> None:
    overall = result.overall
    unscored = f"; {overall.unscored:,} too short to score rank as clean" * bool(overall.unscored)
    unlabelled = f"; {result.unlabelled:,} more have no label" * bool(result.unlabelled)
    say(f"{counted(overall.sessions, 'labelled session')}, {overall.bad:,} bad{unscored}{unlabelled}")
    say()
    rows = [("all", overall), *(result.subsets.items() if len(result.subsets) > 1 else ())]
    print_table(
        ("Subset", ">Sessions", ">Bad", ">Score AUROC (95%)", ">Message count (95%)"),
        (
            (name or "(none)", f"{row.sessions:,}", f"{row.bad:,}", _cell(row.auroc), _cell(row.message_count_auroc))
            for name, row in rows
        ),
    )
    say()
    say(_verdict(overall), "bold")
    if overall.like_length_auroc is not None:
        say(f"Among sessions of like length the AUROC is {overall.like_length_auroc:.2f}; 0.50 is chance.")
    say(f"Median score: {figure(overall.median_good, 'g')} when good, {figure(overall.median_bad, 'g')} when bad.")
    if points := result.turning_points:
        say(f"Turning point: named in {points.named:,} of {points.labelled:,}, and exact in {points.exact:,} of those.")
    if turns := result.corrections:
        precision, recall, f1 = (figure(value, ".2f") for value in (turns.precision, turns.recall, turns.f1))
        say(f"Correcting turns ({turns.labelled:,}): precision {precision}, recall {recall}, F1 {f1}.")


def _print_signals(result: Validation) -> None:
    if fired := {name: record for name, record in result.signals.items() if record.fired}:
        say()
        print_table(
            ("Signal", ">Fired", ">Rate", ">Precision", ">By chance", ">Recall"),
            (
                (name, f"{r.fired:,}", *(figure(v, ".0%") for v in (r.rate, r.precision, r.chance_precision, r.recall)))
                for name, r in fired.items()
            ),
        )
    if silent := [name for name in result.signals if name not in fired]:
        say()
        say(f"Never fired: {', '.join(silent)}", "dim")


def _cell(estimate: Estimate | None) -> str:
    if estimate is None:
        return UNKNOWN
    limits = " ({:.2f}-{:.2f})".format(*estimate.interval) if estimate.interval else ""
    return f"{estimate.value:.2f}{limits}"


def _verdict(overall: measures.Separation) -> str:
    if overall.gain is None:
        return "No AUROC: it takes both good and bad sessions in one subset."
    if (interval := overall.gain.interval) is None:
        return "Too few independent sessions for an interval; label at least ten."
    relation = "better than" if interval[0] > 0 else "worse than" if interval[1] < 0 else "not clearly different from"
    return f"The score is {relation} counting messages: {overall.gain.value:+.2f} ({span(interval, '+.2f')})."
