"""A first and a repeated scan of a Claude Code history, against one process parsing the same files with orjson.

nox -s bench -- scan [FOLDER] [--peers]    FOLDER holds `projects/`, as ~/.claude does; without it, data is made up
"""

import argparse
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

PARSE = """import orjson, pathlib, sys
for path in pathlib.Path(sys.argv[1]).rglob('*.jsonl'):
    for line in path.open('rb', buffering=1 << 20):
        try: orjson.loads(line)
        except ValueError: pass"""
WORDS = ["the", "order", "total", "is", "rounded", "before", "tax", "so", "I", "will", "check", "its", "test", "first"]
QUIET = {"DO_NOT_TRACK": "1", "AGENTSVIEW_TELEMETRY_ENABLED": "0", "AGENTSVIEW_NO_DAEMON": "1"}


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float


def measure(command: list[str], home: Path, history: Path) -> Cost:
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), "CLAUDE_CONFIG_DIR": str(history), **QUIET}
    environment["CLAUDE_PROJECTS_DIR"] = str(history / "projects")
    start = time.perf_counter()
    child = subprocess.Popen(command, env=environment, cwd=home, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{command[0]} failed")
    peak = usage.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10)
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak)


def made_up_messages(chance: random.Random) -> Iterator[tuple[str, dict[str, Any]]]:
    def prose(words: int) -> str:
        return " ".join(chance.choices(WORDS, k=words))

    for step in range(80):
        call, path = uuid.uuid4().hex, f"src/part{chance.randrange(9)}.py"
        if step % 16 == 0:
            yield "user", {"content": f"In {path}, {prose(25)}."}
        name, arguments = chance.choice(
            [
                ("Read", {"file_path": path}),
                ("Edit", {"file_path": path, "old_string": prose(40), "new_string": prose(50)}),
                ("Bash", {"command": f"cd app && pytest -q tests/test_{step}.py | tail -20"}),
            ]
        )
        blocks = [
            {"type": "text", "text": prose(20)},
            {"type": "tool_use", "id": call, "name": name, "input": arguments},
        ]
        for block in blocks:
            usage = {"input_tokens": 9, "output_tokens": 200, "cache_read_input_tokens": 20_000}
            yield "assistant", {"id": f"msg_{call}", "model": "claude-sonnet-4-5", "content": [block], "usage": usage}
        output = f"{prose(12)}\n" * chance.randrange(5, 130)
        result = {"type": "tool_result", "tool_use_id": call, "content": output, "is_error": chance.random() < 0.08}
        yield "user", {"content": [result]}


def make_history(folder: Path, megabytes: int) -> None:
    chance, size = random.Random(1), 0
    (folder / "projects" / "shop").mkdir(parents=True)
    while size < megabytes * 1e6:
        session, parent, lines = str(uuid.uuid4()), None, []
        for kind, message in made_up_messages(chance):
            record = {"parentUuid": parent, "uuid": (parent := str(uuid.uuid4())), "sessionId": session, "cwd": "/shop"}
            record |= {"type": kind, "timestamp": "2026-01-05T10:00:00.000Z"}
            lines.append(json.dumps(record | {"message": {"role": kind, **message}}, separators=(",", ":")) + "\n")
        size += (folder / "projects" / "shop" / f"{session}.jsonl").write_text("".join(lines))


def install_peers(folder: Path) -> dict[str, list[str]]:
    subprocess.run(["npm", "install", "--silent", "--prefix", str(folder), "ccusage@20.0.24"], check=True)
    subprocess.run(["uv", "venv", "-q", str(folder / "venv")], check=True)
    subprocess.run(["uv", "pip", "install", "-q", "-p", str(folder / "venv"), "agentsview==0.46.1"], check=True)
    # Besides turning their telemetry off, take the network away where the system allows it.
    can_isolate = shutil.which("unshare") and subprocess.run(["unshare", "-rn", "true"], check=False).returncode == 0
    offline = ["unshare", "-rn"] if can_isolate else []
    return {
        "ccusage": [*offline, str(folder / "node_modules/.bin/ccusage"), "claude", "session", "--json", "--offline"],
        "agentsview": [*offline, str(folder / "venv/bin/agentsview"), "sync"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--megabytes", type=int, default=100, help="size of the made-up history")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--peers", action="store_true", help="install and measure ccusage and agentsview too")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        history = options.folder.resolve() if options.folder else Path(scratch, "history")
        if not options.folder:
            make_history(history, options.megabytes)
        tools = {"pulse": [sys.executable, "-m", "pulse_sessions", "scan", "--json", str(history / "projects")]}
        tools |= install_peers(Path(scratch)) if options.peers else {}
        runs: dict[str, list[tuple[Cost, Cost]]] = {}
        for _ in range(options.rounds):
            for name, command in tools.items():
                home = Path(tempfile.mkdtemp(dir=scratch))
                floor = measure([sys.executable, "-c", PARSE, str(history / "projects")], home, history)
                for run in ("first", "repeat"):
                    runs.setdefault(f"{name}, {run}", []).append((measure(command, home, history), floor))
                shutil.rmtree(home)
    print(f"{'':20}{'seconds':>8}{'wall':>8}{'CPU':>8}{'peak MB':>9}")
    for name, pairs in runs.items():
        rows = [(cost.wall, cost.wall / floor.wall, cost.cpu / floor.cpu, cost.megabytes) for cost, floor in pairs]
        print("{:20}{:8.2f}{:7.2f}x{:7.2f}x{:9.0f}".format(name, *map(statistics.median, zip(*rows, strict=True))))


if __name__ == "__main__":
    main()
