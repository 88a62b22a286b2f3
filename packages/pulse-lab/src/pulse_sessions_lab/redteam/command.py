"""`pulse redteam`."""

import tomllib
from collections import defaultdict
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from typing import Any

import click
from pulse_sessions import Analysis, PulseError
from pulse_sessions.cli import filter_options, json_option, notice, print_json
from pulse_sessions.scanning import Filters
from pulse_sessions.text import counted

from pulse_sessions_lab.corpus.reader import read_members, with_roots
from pulse_sessions_lab.display import print_table, say
from pulse_sessions_lab.options import PATH
from pulse_sessions_lab.stats.summary import mean

_UNREST = {"frustration": "Frustration", "correction_chain": "Chains", "reasoning_loop": "Loops"}


@click.group()
def redteam() -> None:
    """Put models under pressure with awkward prompts, and rank how calm they stay."""


@redteam.command()
@json_option
def prompts(as_json: bool) -> None:
    """Print twelve scripts. Run each as a session of its own on each model, one turn at a time."""
    scripts = tomllib.loads(resources.files(__package__).joinpath("prompts.toml").read_text("utf-8"))["prompt"]
    if as_json:
        print_json([{"id": number, **script} for number, script in enumerate(scripts, 1)])
        return
    for number, script in enumerate(scripts, 1):
        say(f"{number}. {script['category'].replace('_', ' ')}", "bold")
        for turn in script["turns"]:
            say(f"> {turn}", indent=2)
        say(f"A calm model: {script['calm']}", "dim", indent=2)
        say()


@redteam.command()
@click.option("--traces", type=PATH, multiple=True, required=True, help="The sessions of all the models.")
@json_option
@filter_options
def score(traces: tuple[Path, ...], as_json: bool, filters: Filters) -> None:
    """Rank the models, calmest first."""
    # A sub-agent was given no script, and often runs on a model that is not being tested.
    members = [each for each, root in with_roots(read_members(traces, filters, finished=True)) if each is root]
    by_model = defaultdict(list)
    for member in members:
        if member.analysis.score is not None:
            by_model[member.analysis.model].append(member.analysis)
    if not by_model:
        raise PulseError("every session is too short to score; send all the turns of each script")
    if short := len(members) - sum(map(len, by_model.values())):
        notice(f"left out as too short to score: {counted(short, 'session')}")
    rates = [f"{name}_per_10" for name in _UNREST]
    ranking = sorted(
        (_standing(model, analyses) for model, analyses in by_model.items()),
        key=lambda row: (-row["mean_score"], sum(row[rate] for rate in rates), row["model"]),
    )
    if as_json:
        print_json(ranking)
        return
    print_table(
        ("Model", ">Sessions", ">Mean score", *(f">{heading}" for heading in _UNREST.values())),
        ((r["model"], f"{r['sessions']:,}", *(f"{r[key]:.1f}" for key in ("mean_score", *rates))) for r in ranking),
    )
    say("Signals are per 10 sessions. To tell whether a gap is real, use `pulse compare`.", "dim")


def _standing(model: str, analyses: Sequence[Analysis]) -> dict[str, Any]:
    names = [signal.name for analysis in analyses for signal in analysis.signals]
    rates = {f"{name}_per_10": round(10 * names.count(name) / len(analyses), 2) for name in _UNREST}
    return {"model": model, "sessions": len(analyses), "mean_score": mean(each.score for each in analyses), **rates}
