"""`pulse skills` and `pulse portability`."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal

import attrs
import click
from pulse_sessions.cli import filter_options, json_option, notice, print_json
from pulse_sessions.scanning import Filters
from pulse_sessions.text import counted

from pulse_sessions_lab.corpus.reader import Member, read_members
from pulse_sessions_lab.display import figure, money, print_table, say
from pulse_sessions_lab.ledgers.skill_use import Load, has_skills, skill_loads
from pulse_sessions_lab.options import corpus_or_history_option
from pulse_sessions_lab.stats.summary import mean

_DEAD_FROM = 0.5


@attrs.frozen
class Ledger:
    loads: int
    deadweight_rate: float
    correction_rate: float | None
    mean_cost: float | None
    mean_score: float | None
    task_mix: Mapping[str, int]
    baseline_cost_same_task: float | None
    baseline_score_same_task: float | None
    baseline_sessions: int


@attrs.frozen
class Portability:
    models: Mapping[str, float]
    """The deadweight rate on each."""
    loads: Mapping[str, int]
    verdict: Literal["portable", "model_specific", "dead"]


@click.command()
@corpus_or_history_option
@json_option
@filter_options
def skills(corpus: tuple[Path, ...], as_json: bool, filters: Filters) -> None:
    """Show what each skill costs and earns, beside sessions of the same task types that loaded none."""
    members = read_members(corpus, filters)
    # Sub-agents are small, and often paid for by their parent: they would make any skill look dear.
    plain = [member for member in members if not has_skills(member.analysis) and not member.analysis.parent_id]
    ledgers = {skill: _ledger(loads, plain) for skill, loads in _by_skill(members).items()}
    if as_json:
        print_json({skill: attrs.asdict(ledger) for skill, ledger in ledgers.items()})
    elif ledgers:
        for skill, ledger in ledgers.items():
            _print_ledger(skill, ledger)
        say("These are correlations: a skill that is loaded for hard work will look dear.", "dim")


@click.command()
@corpus_or_history_option
@json_option
@filter_options
def portability(corpus: tuple[Path, ...], as_json: bool, filters: Filters) -> None:
    """Say of each skill whether it is put to use on every model, on some or on none."""
    results = {skill: _portability(loads) for skill, loads in _by_skill(read_members(corpus, filters)).items()}
    if as_json:
        print_json({skill: attrs.asdict(result) for skill, result in results.items()})
    elif results:
        rows = []
        for skill, result in results.items():
            verdict = result.verdict + " (one model)" * (len(result.models) == 1)
            for number, (model, rate) in enumerate(result.models.items()):
                rows.append(
                    (*(("", "") if number else (skill, verdict)), model, f"{result.loads[model]}", f"{rate:.0%}")
                )
        print_table(("Skill", "Verdict", "Model", ">Loads", ">Deadweight"), rows)


def _by_skill(members: Sequence[Member]) -> dict[str, list[Load]]:
    """The most loaded first."""
    loads = defaultdict(list)
    for load in skill_loads(members):
        loads[load.skill].append(load)
    if nameless := sum("no_text" in member.analysis.details for member in members):
        notice(f"exports without text name no skills, so those of {counted(nameless, 'session')} are unknown")
    if not loads and nameless < len(members):
        notice(f"no skill was loaded in {counted(len(members) - nameless, 'session')}")
    return dict(sorted(loads.items(), key=lambda item: (-len(item[1]), item[0])))


def _ledger(loads: Sequence[Load], plain: Iterable[Member]) -> Ledger:
    task_mix = Counter[str](load.member.analysis.task_type for load in loads)
    baseline = [member for member in plain if member.analysis.task_type in task_mix]
    return Ledger(
        loads=len(loads),
        deadweight_rate=statistics.fmean(load.deadweight for load in loads),
        correction_rate=mean(load.corrected for load in loads),
        mean_cost=mean(load.member.cost_usd for load in loads),
        mean_score=mean(load.member.analysis.score for load in loads),
        task_mix=dict(task_mix.most_common()),
        baseline_cost_same_task=mean(member.cost_usd for member in baseline),
        baseline_score_same_task=mean(member.analysis.score for member in baseline),
        baseline_sessions=len(baseline),
    )


def _portability(loads: Iterable[Load]) -> Portability:
    by_model = defaultdict(list)
    for load in loads:
        by_model[load.member.analysis.model].append(load.deadweight)
    rates = {model: statistics.fmean(flags) for model, flags in sorted(by_model.items())}
    return Portability(
        models=rates,
        loads={model: len(by_model[model]) for model in rates},
        verdict="dead"
        if min(rates.values()) >= _DEAD_FROM
        else "model_specific"
        if any(rates.values())
        else "portable",
    )


def _print_ledger(skill: str, ledger: Ledger) -> None:
    tasks = ", ".join(f"{task} {count:,}" for task, count in ledger.task_mix.items())
    say(f"{skill}: {counted(ledger.loads, 'load')} ({tasks})", "bold")
    say(f"Deadweight {ledger.deadweight_rate:.0%}, corrected {figure(ledger.correction_rate, '.0%')}", indent=2)
    say(f"With it: mean cost {money(ledger.mean_cost)}, mean score {figure(ledger.mean_score)}", indent=2)
    without = (
        f"mean cost {money(ledger.baseline_cost_same_task)}, mean score {figure(ledger.baseline_score_same_task)} "
        f"({counted(ledger.baseline_sessions, 'session')})"
    )
    say(f"Same tasks, no skill: {without if ledger.baseline_sessions else 'no such session'}", indent=2)
    say()
