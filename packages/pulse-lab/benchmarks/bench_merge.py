"""Time and memory of merging exports: nox -s bench -- merge TRANSCRIPTS [SESSIONS].

The sessions under TRANSCRIPTS are exported without text, and repeated under new ids until there are SESSIONS of them.
They are split over a JSON Lines and a Parquet export that share a fifth, and merged at a tenth of the size too.
"""

import base64
import itertools
import json
import os
import random
import subprocess
import sys
import tempfile
import time
import uuid
import zlib
from pathlib import Path

EVENT_BYTES, KEY_BYTES = 56, 8


def pulse(*arguments):
    """Runs a command, and gives its output, its CPU seconds and the peak megabytes of its largest process."""
    with tempfile.TemporaryFile() as output:
        child = subprocess.Popen([sys.executable, "-m", "pulse_sessions", *map(str, arguments)], stdout=output)
        _, status, usage = os.wait4(child.pid, 0)
        assert status == 0, arguments
        output.seek(0)
        return output.read().decode(), usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def another_session(record, number):
    """The record with an id and event keys of its own, so that it is no copy of the others."""
    chance = random.Random(number)
    fresh = record | {"session_id": str(uuid.UUID(int=chance.getrandbits(128))), "parent_id": None}
    if events := record.get("ledger", {}).get("events"):
        packed = zlib.decompress(base64.b64decode(events))
        size = len(packed) // EVENT_BYTES * KEY_BYTES
        fresh["ledger"] = {
            "events": base64.b64encode(zlib.compress(chance.randbytes(size) + packed[size:], 1)).decode()
        }
    return fresh


def write_exports(records, count, folder):
    folder.mkdir()
    parts = {folder / "one.jsonl": range(count * 3 // 5), folder.with_suffix(".jsonl"): range(count * 2 // 5, count)}
    for path, numbers in parts.items():
        with path.open("w") as file:
            file.writelines(json.dumps(another_session(records[n % len(records)], n)) + "\n" for n in numbers)
    pulse("scan", folder.with_suffix(".jsonl"), "--no-index", "--sink", f"parquet={folder / 'other.parquet'}")


def parsing_seconds(folder):
    """The baseline: only parsing the same records as JSON."""
    started = time.process_time()
    with (folder / "one.jsonl").open("rb") as one, folder.with_suffix(".jsonl").open("rb") as other:
        for line in itertools.chain(one, other):
            json.loads(line)
    return time.process_time() - started


def main():
    most = int(sys.argv[2]) if sys.argv[2:] else 100_000
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["PULSE_HOME"] = scratch
        exported, *_ = pulse("scan", sys.argv[1], "--no-index", "--no-text", "--sink", "jsonl")
        records = list(map(json.loads, exported.splitlines()))
        print("| Sessions | Run | CPU seconds | Per 1,000 | Against parsing | Peak MB |\n|--:|---|--:|--:|--:|--:|")
        for count in (most // 10, most):
            write_exports(records, count, folder := Path(scratch, str(count)))
            baseline = parsing_seconds(folder)
            commands = {"first scan": ["scan"], "repeat": ["scan"], "report": ["report", "--out", f"{folder}.html"]}
            for name, command in commands.items():
                output, seconds, peak = pulse(*command, folder)
                assert f"{count:,} sessions" in output, output
                figures = f"{seconds:.1f} | {1000 * seconds / count:.2f} | {seconds / baseline:.1f}× | {peak:.0f}"
                print(f"| {count:,} | {name} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
