"""Uses the installed Pulse as a person would, in the working folder, and prints the JSON keys of each command.

It also leaves one of each kind of stored file there. Run it with `HOME` set to that folder.
"""

import contextlib
import io
import json
import os
import shutil
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pulse_sessions
from pulse_sessions import live
from pulse_sessions.__main__ import main

INPUTS = Path(__file__).parent / "data" / "inputs"
HERMES_DATABASE = Path(__file__).parents[2] / "packages/pulse-hermes/tests/data/state.db"
COMMANDS = """
--file runs/good/isbn-search.json
--file runs/bad/late-fees.json
rate useful
--file runs/bad/offline-registry.json
rate no
show --file runs/bad/late-fees.json
scan runs
demo
signals
signals retry_loop
plugins
trends
models
weights
validate runs
report runs --out report.html
advise runs
gate --baseline runs --candidate runs
compare --a runs/good --b runs/bad
leaderboard --corpus runs
skills --corpus runs
portability --corpus runs
costs --corpus runs
experiment --corpus runs --variable prompt=short --out experiment
redteam score --traces runs
export --corpus runs --out export
corpus build --traces runs --out gym --keep 2
corpus weekly --traces runs --corpus gym
corpus export runs --out snapshots
corpus list --corpus snapshots
corpus select --corpus snapshots
bundle trace.py
verify trace.artifact
--file runs/good/isbn-search.json --deep --sink sidecar=judged
agreement --corpus runs
agreement --corpus runs --labels labels.jsonl
agreement --corpus runs --dry-run
replay --corpus traces
flake --trace traces/varying.py --runs 2
incident --trace traces/varying.py --bad-step 1
patrol run --source smartctl --smartctl-json drives --rules-only
patrol list
patrol snooze {finding}
patrol reopen {finding}
patrol dismiss {finding}
patrol suppress {finding}
patrol resolve {finding}
patrol show {finding}
patrol list --all
patrol fixes
wake init homework --watch inbox --extension .pdf
wake replay --module {module} events.jsonl
wake feedback inbox/task.pdf missed
wake explain task.pdf
wake status
browser list
"""
FAILING_DRIVE = {
    "device": {"name": "/dev/sdb", "protocol": "ATA"},
    "model_name": "Example",
    "serial_number": "A1",
    "smart_status": {"passed": False},
}
VERDICTS = [
    {"signal": "goal_completion", "finding": "yes", "penalty": 9, "evidence": ["accept ISBNs with hyphens"]},
    *(
        {"signal": name, "finding": "no", "penalty": 0, "evidence": []}
        for name in ("context_retention", "correction_quality", "hallucination")
    ),
]
DATA_KEYS = {*pulse_sessions.Registry.discover().detectors, "coding", "chat", "service", "research", "writing"}
"""Keys that depend on what was found, and so may differ between releases."""
DATA_TABLES = (".weights", ".reasons", ".evidence_grounding.dropped")
"""Objects in which every key is of that kind."""


class Model(BaseHTTPRequestHandler):
    """Plays the judge's model."""

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        message = {"role": "assistant", "content": json.dumps({"prompt_version": "v2", "verdicts": VERDICTS})}
        usage = {"prompt_tokens": 100, "completion_tokens": 20}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(
            json.dumps({"choices": [{"message": message, "finish_reason": "stop"}], "usage": usage}).encode()
        )

    def log_message(self, *arguments):
        pass


@contextlib.contextmanager
def model_server():
    """Gives the address of a stand-in model on loopback."""
    with HTTPServer(("127.0.0.1", 0), Model) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1"
        server.shutdown()


def write_inputs():
    for line in (INPUTS / "sessions.jsonl").read_text("utf-8").splitlines():
        name = json.loads(line)["id"]
        file = Path("runs", "good" if name == "isbn-search" else "bad", f"{name}.json")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(line, "utf-8")
    shutil.copy(INPUTS / "trace.py", "trace.py")
    event = {"source": "filesystem", "location": str(Path("inbox/task.pdf").absolute()), "delta_type": "created"}
    for name, text in {
        "labels.jsonl": json.dumps({"session_id": "late-fees", "goal_completion": "yes"}),
        "traces/varying.py": (INPUTS / "varying.py").read_text("utf-8"),
        "drives/sdb.json": json.dumps(FAILING_DRIVE),
        "inbox/task.pdf": "Homework",
        "events.jsonl": json.dumps(event | {"magnitude": 1, "timestamp": 1.79e9, "useful": True}) + "\nnot JSON",
    }.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text + "\n", "utf-8")


def pulse(line, stdin=""):
    """A command's output. It runs in this process, since a start for each would take several times as long."""
    output = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
    sys.stdin = io.TextIOWrapper(io.BytesIO(stdin.encode()), "utf-8")
    with contextlib.redirect_stdout(output), contextlib.suppress(SystemExit):
        main(line.split())
    return output.buffer.getvalue()


def key_paths(value, path=""):
    """`.a.b` for each key. `[]` stands for a list's items and `*` for a key that is data."""
    if isinstance(value, dict):
        for key, member in value.items():
            yield (longer := f"{path}.{'*' if key in DATA_KEYS or path.endswith(DATA_TABLES) else key}")
            yield from key_paths(member, longer)
    elif isinstance(value, list):
        for member in value:
            yield from key_paths(member, f"{path}[]")


def analyze_request():
    turns = [("user", "Hello"), ("assistant", "Hi"), ("user", "No, that's wrong."), ("assistant", "Sorry.")] * 2
    messages = [{"id": str(at), "role": role, "content": text} for at, (role, text) in enumerate(turns)]
    return {"schema_version": 1, "harness": "test", "session_id": "s", "branch_leaf_id": "7", "messages": messages}


def run():
    write_inputs()
    outputs, names = {}, {}
    with model_server() as url:
        os.environ["PULSE_JUDGE_BASE_URL"] = url
        for line in COMMANDS.strip().splitlines():
            outputs[line] = pulse(f"{line.format_map(names)} --json")
            if line == "patrol list":
                names["finding"] = json.loads(outputs[line])["findings"][0]["id"]
            elif line.startswith("wake init"):
                names["module"] = os.path.relpath(json.loads(outputs[line])["path"])
    outputs["analyze"] = pulse("analyze", json.dumps(analyze_request()))
    pulse("scan runs --sink sidecar=sidecars --sink parquet=scores.parquet --sink jsonl=scores.jsonl")
    shutil.copy(HERMES_DATABASE, "state.db")
    pulse("scan state.db --no-index --sink hermes")
    live.check(pulse_sessions.load("runs/bad/late-fees.json")[0], "turn_end")
    if silent := [line for line, output in outputs.items() if not output]:
        sys.exit(f"no output from: {silent}")
    return {line: sorted(set(key_paths(json.loads(output)))) for line, output in outputs.items()}


if __name__ == "__main__":
    print(json.dumps(run(), indent=0))
