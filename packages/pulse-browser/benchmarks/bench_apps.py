"""Replays routes on apps that others wrote. A replay succeeds if Pulse says so and the app's own state agrees.

Each route is learned once. Every replay types a new value and uses one of three window sizes.
"""

import argparse
import asyncio
import itertools
import statistics
import sys
import time
from collections import Counter

import rig
from apps import APPS, Task

SIZES = [(1280, 1400), (1100, 700), (1500, 900)]
WORDS = ["amber", "birch", "cedar", "delta", "ember", "fjord", "grove", "heron", "islet", "jetty", "knoll", "larch"]
VALUES = (" ".join(words) for words in itertools.permutations(WORDS, 3))
GOAL = 0.99


async def resize(tab: rig.Tab, turn: int) -> None:
    width, height = SIZES[turn % len(SIZES)]
    await tab.cdp("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)


async def trials(tab: rig.Tab, pulse: rig.Pulse, task: Task, count: int, tally: Counter[str]) -> list[float]:
    await resize(tab, 0)
    await task.reset(tab)
    start = (await pulse("observe"))["screen_id"]
    pulse.steps.clear()
    await task.learn(pulse, text := next(VALUES))
    target = pulse.screen["screen_id"]
    assert await task.succeeded(tab, text), f"{task.name}: the lesson itself failed"
    tool, route = "replay", {"start": start, "target": target}
    if task.as_routine:
        tool, route = "routine_run", {"routine_id": task.name}
        about = {"id": task.name, "app_id": "browser", "name": task.name, "evidence": "the app's own state"}
        await pulse("routine_save", **about, steps=pulse.steps, final_state=target)
    times = []
    for turn in range(1, count + 1):
        await resize(tab, turn)
        await task.reset(tab)
        text, started = next(VALUES), time.perf_counter()
        try:
            result = await pulse(tool, **route, inputs={"text": text}, authorized_effects=rig.BOTH)
        except RuntimeError as error:
            result = {"completed": False, "reason": str(error)}
        times.append(time.perf_counter() - started)
        confirmed = await task.succeeded(tab, text)
        outcome = "stopped" if not result["completed"] else "succeeded" if confirmed else "falsely completed"
        tally[outcome] += 1
        if outcome != "succeeded":
            print(f"{task.name}: {outcome}, app's state right: {confirmed}; {result.get('reason')}", file=sys.stderr)
    return times


async def main(replays: int, names: list[str]) -> bool:
    total: Counter[str] = Counter()
    print("| App | Succeeded | Stopped | Falsely completed | Median ms |\n|---|--:|--:|--:|--:|")
    async with rig.browser() as tab, rig.pulse_server(tab) as pulse:
        for name in names:
            tally: Counter[str] = Counter()
            with APPS[name]() as tasks:
                count = max(1, replays // len(tasks))
                times = [each for task in tasks for each in await trials(tab, pulse, task, count, tally)]
            counts = " | ".join(str(tally[key]) for key in ("succeeded", "stopped", "falsely completed"))
            print(f"| {name} | {counts} | {statistics.median(times) * 1000:.0f} |", flush=True)
            total += tally
    print(f"{total['succeeded']} of {total.total()} succeeded; the goal is {GOAL:.0%}.")
    return total["succeeded"] >= GOAL * total.total()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replays", type=int, default=40, help="for each app")
    parser.add_argument("--app", action="append", choices=list(APPS))
    options = parser.parse_args()
    sys.exit(not asyncio.run(main(options.replays, options.app or list(APPS))))
