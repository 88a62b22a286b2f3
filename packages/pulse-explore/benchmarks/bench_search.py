"""The first search index against the parse floor, and a later search against `pulse --version`.

    nox -s bench -- search [FOLDER] [--agentsview PROGRAM]

FOLDER holds unpacked transcripts; without it a history is made up. The floor is one process that only parses each line
with orjson. Ratios are given for elapsed time, and for processor time, which other work disturbs less.
"""

import argparse
import json
import os
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from pulse_sessions_explore.demo.history import write_history

FLOOR = """import orjson, pathlib, sys
for path in pathlib.Path(sys.argv[1]).rglob('*.json*'):
    for line in path.open('rb', buffering=1 << 20):
        try: orjson.loads(line)
        except ValueError: pass"""
PULSE = (sys.executable, "-m", "pulse_sessions")
QUERY = "migration"


def timed(command, environment):
    """Elapsed and processor seconds, workers included."""
    before, start = sum(os.times()[2:4]), time.perf_counter()
    subprocess.run(command, env=environment, cwd=environment["HOME"], check=True, capture_output=True)
    return time.perf_counter() - start, sum(os.times()[2:4]) - before


def report(name, times, baseline, against):
    (wall, cpu), (base_wall, base_cpu) = (map(statistics.median, zip(*each, strict=True)) for each in (times, baseline))
    print(f"{name:26}{wall:6.2f} s, {wall / base_wall:5.1f} times {against}; processor time {cpu / base_cpu:.1f} times")


def first_index(name, command, folder, environment):
    def floors():
        return [timed([sys.executable, "-c", FLOOR, folder], environment) for _ in range(3)]

    before = floors()
    report(name, [timed(command, environment)], before + floors(), "the floor")


def later_search(name, command, environment):
    pairs = [(timed(command, environment), timed([*PULSE, "--version"], environment)) for _ in range(7)]
    report(name, *zip(*pairs, strict=True), "pulse --version")


def lay_out_for_agentsview(folder, home):
    """It reads each harness's own folder, so the files are copied to where Codex or Claude Code would keep them."""
    for path in folder.rglob("*.jsonl"):
        with path.open("rb") as file:
            head = file.read(1 << 16)
        if b'"session_meta"' in head:
            target = home / f".codex/sessions/2026/01/01/rollout-2026-01-01T00-00-00-{path.stem[-36:]}.jsonl"
        else:
            target = home / ".claude/projects" / path.parent.name / path.name
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, target)


def measure_agentsview(program, folder, environment):
    home = Path(environment["HOME"])
    lay_out_for_agentsview(folder, home)
    environment |= {"DO_NOT_TRACK": "1", "AGENTSVIEW_TELEMETRY_ENABLED": "0", "AGENTSVIEW_NO_DAEMON": "1"}
    first_index("agentsview: first index", [program, "sync"], folder, environment)
    with closing(sqlite3.connect(home / ".agentsview/sessions.db")) as store:
        print(f"agentsview: sessions      {store.execute('SELECT count(*) FROM sessions').fetchone()[0]}")
    # Its search asks a running server, whose processor time is not counted.
    serve = [program, "serve", "--no-sync", "--no-browser", "--no-update-check", "--port", "0"]
    with subprocess.Popen(serve, env=environment, stdout=subprocess.DEVNULL) as server:
        try:
            time.sleep(15)
            search = [program, "session", "search", QUERY, "--json", "--limit", "20"]
            later_search("agentsview: search", search, environment)
            later_search("agentsview: search --fts", [*search, "--fts"], environment)
        finally:
            server.terminate()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--agentsview", type=Path, help="Its program, to measure it in the same run.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        environment = {"HOME": home, "PATH": os.environ["PATH"]}
        folder = options.folder.resolve() if options.folder else write_history(Path(home, "history"), 3000)
        search = [*PULSE, "search", QUERY, folder, "--json"]
        first_index("pulse: first search", search, folder, environment)
        later_search("pulse: later search", search, environment)
        result = json.loads(subprocess.run(search, env=environment, capture_output=True, check=True).stdout)
        size = next(Path(home).rglob("search.db")).stat().st_size
        print(f"pulse: sessions           {result['sessions']}, in an index of {size / 1e6:.0f} MB")
        if options.agentsview:
            measure_agentsview(options.agentsview.resolve(), folder, environment)


if __name__ == "__main__":
    main()
