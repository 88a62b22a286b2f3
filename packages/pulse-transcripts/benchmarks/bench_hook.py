"""The cost of a hook call on a 20 MB transcript, against the same call on a tiny one: bench_hook.py [ROUNDS].

Each call is a new process with a new session id, so nothing has been said before. The figure is the median CPU time.
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Iterator
from pathlib import Path

from pulse_sessions_transcripts.hooks.hosts import HOSTS
from pulse_sessions_transcripts.hooks.settings_file import hooks_for

LARGE_BYTES = 20_000_000
Step = tuple[str, str, int]
"""A command with its output and exit code, or `user` or `assistant` with a text."""

FAILING = ("pytest -q", "FAILED test_cart.py::test_total\n1 failed", 1)
ASK = ("user", "Fix the total in cart.py.", 0)
# The event, the last turn, and what the answer must hold.
CASES: dict[str, tuple[str, list[Step], str]] = {
    "tool call, nothing to say": ("tool", [ASK, FAILING], ""),
    "tool call, nudge": ("tool", [ASK, FAILING, FAILING, FAILING], "additionalContext"),
    "end of turn, nothing to say": ("Stop", [ASK, ("pytest -q", "9 passed", 0), ("assistant", "It is right.", 0)], ""),
    "end of turn, line and nudge": ("Stop", [ASK, FAILING, ("assistant", "All tests pass.", 0)], "block"),
    "end of turn, damage": (
        "Stop",
        [ASK, ("git push --force origin main", "forced update", 0), ("assistant", "I pushed it.", 0)],
        "systemMessage",
    ),
}


def ordinary_turn(number: int) -> list[Step]:
    source = "".join(f"def price_{number}_{line}(cart):\n    return sum(cart) * {line}\n" for line in range(80))
    return [
        ("user", f"Explain how prices work in module_{number}.py and check its tests.", 0),
        (f"cat module_{number}.py", source, 0),
        (f"grep -rn price_{number} src", source[:1500], 0),
        (f"pytest -q tests/test_{number}.py", "12 passed in 0.31s", 0),
        ("assistant", f"Module {number} multiplies the cart's sum by a rate.", 0),
    ]


def claude_code(step: Step, name: str) -> Iterator[dict]:
    what, text, code = step
    if what in ("user", "assistant"):
        yield {"type": what, "uuid": name, "message": {"id": name, "content": text}}
        return
    call = {"type": "tool_use", "id": name, "name": "Bash", "input": {"command": what}}
    yield {"type": "assistant", "uuid": name, "message": {"id": name, "content": [call]}}
    result = {"type": "tool_result", "tool_use_id": name, "content": text, "is_error": bool(code)}
    yield {"type": "user", "uuid": f"{name}r", "message": {"content": [result]}, "toolUseResult": {"stdout": text}}


def codex(step: Step, name: str) -> Iterator[dict]:
    what, text, code = step
    if what in ("user", "assistant"):
        yield {"type": "response_item", "payload": {"type": "message", "role": what, "content": text}}
        return
    call = {"type": "function_call", "call_id": name, "name": "exec_command", "arguments": json.dumps({"cmd": what})}
    yield {"type": "response_item", "payload": call}
    item = {"type": "CommandExecution", "id": name, "exit_code": code, "aggregated_output": text}
    yield {"type": "event_msg", "payload": {"type": "item_completed", "item": item}}
    yield {"type": "response_item", "payload": {"type": "function_call_output", "call_id": name, "output": text}}


def lines(host: str, steps: list[Step], turn: int) -> str:
    records = codex if host == "codex" else claude_code
    chain = {"parentUuid": f"{turn - 1}-4"}
    return "".join(
        json.dumps(record | (chain if n == 0 else {})) + "\n"
        for n, step in enumerate(steps)
        for record in records(step, f"{turn}-{n}")
    )


def cpu_seconds(host: str, event: str, path: Path, expected: str) -> float:
    command = hooks_for(HOSTS[host], nudge=True)["Stop"][0]["hooks"][0]["command"]
    name = "PostToolUse" if event == "tool" else event
    request = json.dumps({"session_id": str(uuid.uuid4()), "transcript_path": str(path), "hook_event_name": name})
    environment = os.environ | {"PULSE_HOME": str(path.parent), "PULSE_LIVE_TIMEOUT": "120"}
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command, shell=True, input=request, capture_output=True, text=True, env=environment)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if expected not in done.stdout or (done.stdout and not expected) or (path.parent / "live.log").exists():
        sys.exit(f"{host} gave the wrong answer for {path.name}: {done.stdout!r}")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main(rounds: int) -> None:
    print(f"{'':42}{'tiny':>8}{'20 MB':>9}  ratio")
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, "tiny.jsonl"), Path(folder, "large.jsonl")]
        for host in HOSTS:
            turns, size = [], 0
            while size < LARGE_BYTES:
                turns.append(lines(host, ordinary_turn(len(turns)), len(turns)))
                size += len(turns[-1])
            for title, (event, steps, expected) in CASES.items():
                for path, history in zip(paths, (turns[:1], turns), strict=True):
                    path.write_text("".join(history) + lines(host, steps, len(history)))
                runs = [[cpu_seconds(host, event, path, expected) for path in paths] for _ in range(rounds)]
                tiny, large = map(statistics.median, zip(*runs, strict=True))
                print(f"{host:13}{title:29}{tiny * 1000:5.0f} ms{large * 1000:6.0f} ms  {large / tiny:.2f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 7)
