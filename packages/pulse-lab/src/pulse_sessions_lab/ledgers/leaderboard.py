"""`pulse leaderboard`."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import attrs
import click
from pulse_sessions import PulseError
from pulse_sessions.cli import filter_options, json_option, print_json
from pulse_sessions.scanning import Filters

from pulse_sessions_lab.corpus.reader import Member, read_members
from pulse_sessions_lab.display import money, print_table, say
from pulse_sessions_lab.options import corpus_option


@attrs.frozen
class Place:
    id_hash: str
    model: str
    score: int
    cost_usd: float | None
    signals: tuple[str, ...]


@click.command()
@corpus_option
@click.option("--top", type=click.IntRange(1), default=3, show_default=True, help="Sessions at each end.")
@json_option
@filter_options
def leaderboard(corpus: tuple[Path, ...], top: int, as_json: bool, filters: Filters) -> None:
    """List the best and the worst sessions of each task type, with their ids hashed."""
    tasks = _places(read_members(corpus, filters))
    if not tasks:
        raise PulseError("every session is too short to score")
    boards = {
        task: {"best": _ranked(places, -1)[:top], "worst": _ranked(places, 1)[:top]}
        for task, places in sorted(tasks.items())
    }
    if as_json:
        print_json({task: {end: list(map(attrs.asdict, b[end])) for end in b} for task, b in boards.items()})
        return
    for number, (task, board) in enumerate(boards.items()):
        if number:
            say()
        say(f"{task} ({len(tasks[task]):,})", "bold")
        rows = (
            ("" if rank else end, str(p.score), p.id_hash, p.model, money(p.cost_usd), ", ".join(p.signals))
            for end, places in board.items()
            for rank, p in enumerate(places)
        )
        print_table(("", ">Score", ">Session", "Model", ">Cost", "Signals"), rows)


def _places(members: Iterable[Member]) -> dict[str, list[Place]]:
    tasks: dict[str, list[Place]] = defaultdict(list)
    for member in members:
        if (analysis := member.analysis).score is not None:
            id_hash = hashlib.sha256(analysis.session_id.encode(errors="replace")).hexdigest()[:12]
            signals = tuple(dict.fromkeys(signal.name for signal in analysis.signals))
            tasks[analysis.task_type].append(Place(id_hash, analysis.model, analysis.score, member.cost_usd, signals))
    return tasks


def _ranked(places: Iterable[Place], direction: int) -> list[Place]:
    """An unknown cost is not a low one."""
    return sorted(
        places, key=lambda p: (direction * p.score, math.inf if p.cost_usd is None else p.cost_usd, p.id_hash)
    )
