"""`pulse spend` and `pulse advise` against a repeat scan, and how often `advise --after` sees a change where none is.

    nox -s bench -- answers [FOLDER] [--ccusage PROGRAM]

Without FOLDER a history is made up. With `--ccusage`, FOLDER must be the `projects` folder of a Claude Code home.
Times are processor time, workers included.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import attrs
from pulse_sessions.scanning import scan
from pulse_sessions_explore.advise.after import compare
from pulse_sessions_explore.demo.history import write_history

PULSE = (sys.executable, "-m", "pulse_sessions")
SIDES = ((5, 5), (10, 10), (30, 30), (100, 10), (10, 100), (125, 125))
TRIALS = 1000


def run(command):
    """The JSON that it prints, and the seconds that it took."""
    before = sum(os.times()[2:4])
    output = subprocess.run(command, check=True, capture_output=True).stdout
    return json.loads(output), sum(os.times()[2:4]) - before


def against(name, command, baseline_name, baseline):
    pairs = [(run(command)[1], run(baseline)[1]) for _ in range(7)]
    seconds, base = map(statistics.median, zip(*pairs, strict=True))
    print(f"{name:16}{seconds:6.2f} s, {seconds / base:.2f} times {baseline_name}")


def false_alarms(entries):
    """Sessions are drawn at random and given new times, so that any change is luck."""
    chance = random.Random(1)
    for before, after in (sides for sides in SIDES if sum(sides) <= len(entries)):
        alarms = dict.fromkeys(("score", "pushback", "cost"), 0)
        for _ in range(TRIALS):
            drawn = enumerate(chance.sample(entries, before + after), 1)
            history = [
                attrs.evolve(each, analysis=attrs.evolve(each.analysis, started_at=at * 3e4, ended_at=at * 3e4))
                for at, each in drawn
            ]
            for measure in compare(history, [], before * 3e4 + 1).measures:
                alarms[measure.name] += measure.verdict != "cannot tell yet"
        print(f"{before} and {after} sessions:", ", ".join(f"{name} {n / TRIALS:.1%}" for name, n in alarms.items()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--ccusage")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        folder = (options.folder or write_history(Path(home, "runs"), 2000)).absolute()
        os.environ.update(HOME=home, PULSE_HOME=home, CLAUDE_CONFIG_DIR=str(folder.parent))
        commands = {name: [*PULSE, name, folder, "--json"] for name in ("scan", "spend", "advise")}
        first = {name: run(command) for name, command in commands.items()}
        for name in ("spend", "advise"):
            seconds = first[name][1]
            print(f"{'First ' + name:16}{seconds:6.2f} s, {seconds / first['scan'][1]:.2f} times a first scan")
            against(f"Repeat {name}", commands[name], "a repeat scan", commands["scan"])
        if options.ccusage:
            ccusage = [options.ccusage, "claude", "daily", "--json", "--offline"]
            against("Repeat spend", commands["spend"], "ccusage", ccusage)
            ours = {row["key"]: row["cost_usd"] or 0 for row in first["spend"][0]["rows"]}
            theirs = {day["date"]: day["totalCost"] for day in run(ccusage)[0]["daily"]}
            agree = sum(abs(ours.get(day, 0) - cost) <= cost / 100 for day, cost in theirs.items())
            print(f"Within 1% of ccusage on {agree} of {len(ours | theirs)} days")
        with scan([folder]) as result:
            false_alarms([entry for entry in result.entries() if not entry.analysis.parent_id])


if __name__ == "__main__":
    main()
