"""What a live check costs on a 20 MB Hermes session, as a ratio to a tiny one. The limit is 2."""

import contextlib
import json
import os
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RUNS = 7
LIMIT = 2.0
SCHEMA = """
CREATE TABLE sessions (id TEXT PRIMARY KEY);
CREATE TABLE messages (id INTEGER PRIMARY KEY, session_id TEXT, role TEXT, content TEXT, tool_call_id TEXT,
    tool_calls TEXT, tool_name TEXT, timestamp REAL, active INTEGER DEFAULT 1, compacted INTEGER DEFAULT 0);
CREATE INDEX by_session ON messages (session_id, active, timestamp);
INSERT INTO sessions VALUES ('s');
"""
OUTPUT = json.dumps({"output": "src/module.py: one line of ordinary output\n" * 90, "exit_code": 0, "error": None})
FAILURE = json.dumps({"output": "No such file", "exit_code": 1, "error": None})
REQUESTS = {
    "mid_turn": {"call_id": "last", "result": FAILURE},
    "turn_end": {"reply": "That file does not exist."},
}


def calling(call_id, command):
    call = {"id": call_id, "function": {"name": "terminal", "arguments": json.dumps({"command": command})}}
    return "assistant", "", None, json.dumps([call])


def write_profile(folder, turns):
    rows = []
    for turn in range(turns):
        rows += [
            ("user", f"What is in folder {turn}?", None, None),
            calling(f"call-{turn}", f"ls folder{turn}"),
            ("tool", OUTPUT, f"call-{turn}", None),
            ("assistant", f"Folder {turn} holds modules.", None, None),
        ]
    rows += [("user", "Show the notes.", None, None), calling("last", "cat notes.txt")]
    folder.mkdir()
    with contextlib.closing(sqlite3.connect(folder / "state.db")) as database, database:
        database.executescript(SCHEMA)
        columns = "session_id, role, content, tool_call_id, tool_calls, timestamp"
        database.executemany(
            f"INSERT INTO messages ({columns}) VALUES ('s', ?, ?, ?, ?, ?)",
            [(*row, 1.7e9 + number) for number, row in enumerate(rows)],
        )
    return folder


def seconds(profile, moment):
    """Processor time of the whole call, start-up included, where the system reports it."""
    request = json.dumps({"version": 1, "session_id": "s", "moment": moment, "nudge": True, **REQUESTS[moment]})
    environment = os.environ | {"HERMES_HOME": str(profile), "PULSE_HOME": str(profile / "pulse")}
    command = [sys.executable, "-m", "pulse_sessions", "hermes", "hook"]
    started, spent = time.perf_counter(), sum(os.times()[2:4])
    done = subprocess.run(command, input=request, env=environment, capture_output=True, text=True, check=True)
    if "nudge" not in json.loads(done.stdout) or (profile / "pulse" / "live.log").exists():
        sys.exit(f"the {moment} check did not run")
    return sum(os.times()[2:4]) - spent or time.perf_counter() - started


def main():
    worst = 0.0
    with tempfile.TemporaryDirectory() as folder:
        tiny = write_profile(Path(folder, "tiny"), 1)
        large = write_profile(Path(folder, "large"), (20 << 20) // len(OUTPUT))
        for moment in REQUESTS:
            pairs = [(seconds(tiny, moment), seconds(large, moment)) for _ in range(RUNS)]
            small, big = map(statistics.median, zip(*pairs, strict=True))
            worst = max(worst, big / small)
            print(f"{moment}: tiny {small:.2f} s, 20 MB {big:.2f} s, ratio {big / small:.2f}")
    return int(worst > LIMIT)


if __name__ == "__main__":
    sys.exit(main())
