"""Writes a made-up history, for the demo and the benchmarks. Its models and projects do not exist."""

import json
import random
import time
import zlib
from pathlib import Path
from typing import Any

from pulse_sessions_explore.demo import scenes

_DAYS, _DAY_S, _STEP_S = 42, 86400, 20
# Each model's share of the sessions, and how often it slips.
_MODELS = {
    "atlas-large": (34, 0.16),
    "atlas-small": (22, 0.4),
    "birch-coder": (20, 0.26),
    "cedar-pro": (12, 0.2),
    "dune-flash": (8, 0.55),
    "local-8b": (4, 0.8),
}
# How hard each project is.
_PROJECTS = {"storefront": 0.8, "billing-api": 1.4, "mobile-app": 1, "data-pipeline": 1.2, "infra": 0.9, "docs": 0.5}
_TASKS = (
    "Fix the rounding of {} totals",
    "Find out why the {} report is a cent off",
    "Make the {} export match the ledger",
    "Find out why the {} tests fail on large carts",
    "Move {} totals from floats to decimals",
    "Make the {} page agree with the receipt",
    "Add a migration that corrects old {} totals",
    "Stop {} discounts from rounding twice",
)
_THINGS = ("invoice", "order", "refund", "quote", "coupon", "shipment", "subscription", "payout")

PRICES = {model: {"input": round(1 / slips, 1), "output": 15} for model, (_, slips) in _MODELS.items()}
"""The made-up models' prices, in the shape of the `prices` table of the settings."""


def write_history(folder: Path, sessions: int) -> Path:
    """Writes this many sessions from the last six weeks into a folder, and returns the folder."""
    chance, today = random.Random(1), time.time() // _DAY_S * _DAY_S
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(sessions):
        _write(folder, _session(number, chance, today - _DAYS * _DAY_S))
    return folder


def write_demo(folder: Path) -> Path:
    """A history with three sessions that are running now: one working, one waiting and one in trouble."""
    write_history(folder, 600)
    question = scenes.agent("Old totals will change by a cent. Shall I correct them too, or only new ones?")
    endings = (
        scenes.edit("quote") + scenes.run_tests("quote")[:1],
        question,
        scenes.run_tests("refund", passing=False) * 4,
    )
    for number, (thing, ending) in enumerate(zip(("quote", "invoice", "refund"), endings, strict=True)):
        messages = scenes.user(_TASKS[number + 2].format(thing)) + scenes.read(thing) + scenes.diagnosis(thing) + ending
        start = time.time() - _STEP_S * len(messages)
        _write(folder, _record(f"running-{number}", "atlas-large", list(_PROJECTS)[number], start, messages))
    return folder


def _session(number: int, chance: random.Random, first_day: float) -> dict[str, Any]:
    model = chance.choices(list(_MODELS), [share for share, _ in _MODELS.values()])[0]
    project = chance.choices(list(_PROJECTS), range(8, 2, -1))[0]
    thing = chance.choice(_THINGS)
    day = chance.choices(range(_DAYS), [1 if day % 7 in (4, 5) else 3 + day / 20 for day in range(_DAYS)])[0]
    task = chance.choice(_TASKS).format(thing)
    messages = scenes.user(task)
    for name in dict.fromkeys([thing, *chance.sample(_THINGS, chance.randrange(1, 6))]):
        messages += scenes.read(name)
    messages += scenes.diagnosis(thing) + scenes.edit(thing)
    if project == "billing-api" and chance.random() < 0.3:
        messages += scenes.shell("pytest -q", "bash: pytest: command not found", True)
    messages += scenes.run_tests(thing)
    risk = _MODELS[model][1] * _PROJECTS[project] * (0.3 if day >= 35 else 1.4 if day >= 21 else 0.8)
    ways = scenes.slips(thing)
    weights = [weight for weight, _ in ways]
    chosen = {chance.choices(range(len(ways)), weights)[0] for _ in range(3) if chance.random() < risk}
    for way in sorted(chosen):
        messages += ways[way][1]
    if number % 2 == 0 and not task.startswith("Find out"):
        # In one project the agent likes to touch the code once more after the tests.
        messages += scenes.edit(thing, 1) if project == "mobile-app" or number % 10 == 4 else []
        messages += scenes.commit(thing, task, f"{zlib.crc32(task.encode(), number):08x}"[:7])
    messages += [] if chosen else scenes.summary(thing)
    messages = messages[:2] if chance.random() < 0.03 else messages
    start = first_day + day * _DAY_S + chance.randrange(8 * 3600, 18 * 3600) + number / 1e5
    harness = chance.choice(("claude-code", "codex", "opencode"))
    return _record(f"made-up-{number:05}", model, project, start, messages) | {"harness": harness}


def _record(name: str, model: str, project: str, start: float, messages: scenes.Scene) -> dict[str, Any]:
    return {
        "id": name,
        "harness": "claude-code",
        "model": model,
        "project": f"/home/demo/{project}",
        "messages": [message | _timing(message, at, start) for at, message in enumerate(messages)],
    }


def _timing(message: dict[str, Any], position: int, start: float) -> dict[str, Any]:
    """A message's time and, for a reply, its tokens: each request is longer than the one before."""
    usage = {"input_tokens": 9000 + 900 * position, "output_tokens": 600}
    return {"timestamp": start + _STEP_S * position} | ({"usage": usage} if message["role"] == "assistant" else {})


def _write(folder: Path, record: dict[str, Any]) -> None:
    (folder / f"{record['id']}.json").write_text(json.dumps(record), "utf-8")
