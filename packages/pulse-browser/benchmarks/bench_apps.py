"""Replays routes on apps that others wrote, with other data each time, and judges by the app's own storage.

Each route is learned once. Every replay has other rows in another order, new inputs and one of three window sizes.
Every other replay is given no start screen. A route that acts on a row is also tried with that row gone.
"""

import argparse
import asyncio
import random
import statistics
import sys
import time
from collections import Counter

import rig
from apps import APPS as FIRST_APPS
from later_apps import LATER_APPS, SECRETS
from tasks import Case, Task, new_case

APPS = FIRST_APPS | LATER_APPS
SIZES = [(1280, 1400), (1100, 700), (1500, 900)]
GOAL = 0.9
COLUMNS = ("Succeeded", "Stopped", "Stopped, row gone", "Falsely completed", "Falsely stopped", "Wrong change")


async def resize(tab: rig.Tab, turn: int) -> None:
    width, height = SIZES[turn % len(SIZES)]
    await tab.cdp("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)


async def replay(tab: rig.Tab, pulse: rig.Pulse, task: Task, case: Case, route: dict[str, str]) -> tuple[str, float]:
    """The column that the replay counts in, and its seconds."""
    await task.reset(tab, case)
    assert await task.judge(tab, case) == "untouched", f"{task.name}: the data was not set up"
    values = {"text": case.text, "row": case.row, "column": "name", "user": "admin", "priority": "urgent"}
    started = time.perf_counter()
    try:
        inputs = {name: values[name] for name in task.inputs}
        result = await pulse("replay", **route, inputs=inputs, authorized_effects=rig.BOTH)
    except RuntimeError as error:
        result = {"completed": False, "reason": str(error)}
    seconds = time.perf_counter() - started
    verdict = await task.judge(tab, case)
    if result["completed"]:
        outcome = "Succeeded" if verdict == "done" else "Falsely completed"
    elif verdict == "untouched":
        outcome = "Stopped" if case.row in case.rows else "Stopped, row gone"
    else:
        outcome = "Falsely stopped" if verdict == "done" else "Wrong change"
    if outcome not in ("Succeeded", "Stopped, row gone"):
        print(f"{task.name}: {outcome}: {result.get('reason')}", file=sys.stderr)
    return outcome, seconds


async def trials(tab: rig.Tab, pulse: rig.Pulse, task: Task, count: int, seed: int) -> list[tuple[str, float]]:
    chance = random.Random(f"{seed} {task.name}")
    await resize(tab, 0)
    await task.reset(tab, lesson := new_case(task, chance))
    start = (await pulse("observe"))["screen_id"]
    await task.learn(pulse, lesson)
    target = pulse.screen["screen_id"]
    assert await task.judge(tab, lesson) == "done", f"{task.name}: the lesson itself failed"
    cases = [new_case(task, chance) for _ in range(count)]
    cases += [new_case(task, chance, row_is_gone=True) for _ in range(2 if task.uses_row else 0)]
    results = []
    for turn, case in enumerate(cases, start=1):
        await resize(tab, turn)
        results.append(
            await replay(tab, pulse, task, case, {"target": target} | ({"start": start} if turn % 2 else {}))
        )
    return results


async def main(replays: int, names: list[str], seed: int) -> bool:
    total: Counter[str] = Counter()
    print(f"| App | {' | '.join(COLUMNS)} | Median ms |\n|---|{'--:|' * (len(COLUMNS) + 1)}")
    async with rig.browser() as tab, rig.pulse_server(tab, **SECRETS) as pulse:
        for name in names:
            pulse.app_id = name.replace(" ", "-")
            with APPS[name]() as tasks:
                count = max(1, replays // len(tasks))
                results = [each for task in tasks for each in await trials(tab, pulse, task, count, seed)]
            tally = Counter(outcome for outcome, _ in results)
            median = statistics.median([seconds for outcome, seconds in results if outcome == "Succeeded"] or [0])
            print(f"| {name} | {' | '.join(str(tally[key]) for key in COLUMNS)} | {median * 1000:.0f} |", flush=True)
            total += tally
    possible, wrong = total.total() - total["Stopped, row gone"], sum(total[key] for key in COLUMNS[3:])
    print(f"{total['Succeeded']} of {possible} succeeded (the goal is {GOAL:.0%}), and {wrong} went wrong.")
    return total["Succeeded"] >= GOAL * possible and not wrong


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replays", type=int, default=30, help="for each app")
    parser.add_argument("--app", action="append", choices=list(APPS))
    parser.add_argument("--seed", type=int, default=1, help="chooses the data")
    options = parser.parse_args()
    sys.exit(not asyncio.run(main(options.replays, options.app or list(APPS), options.seed)))
