"""The lab's commands against `pulse scan --json` on one folder, in CPU time: nox -s bench -- corpus [FOLDER]."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

SESSIONS, STEPS = 1000, 30


def make_sessions(folder):
    folder.mkdir()
    for number in range(SESSIONS):
        messages = [{"role": "user", "content": f"Fix the bug in module_{number}.py."}]
        for step in range(STEPS):
            call = {"id": str(step), "function": {"name": "bash", "arguments": {"command": f"make part{step}"}}}
            output = "Exit code 1\nno rule" if (number + step) % 17 == 0 else f"built part {step}\n" * 40
            messages += [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "content": output}]
        messages.append({"role": "assistant", "content": "It is fixed."})
        (folder / f"{number}.json").write_text(json.dumps(messages))
    return folder


def cpu_seconds(arguments, home):
    before = os.times()
    command = [sys.executable, "-m", "pulse_sessions", *map(str, arguments), "--json"]
    subprocess.run(command, env=os.environ | {"PULSE_HOME": str(home)}, stdout=subprocess.DEVNULL, check=True)
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(sys.argv[1]) if sys.argv[1:] else make_sessions(Path(scratch, "runs"))
        commands = {
            "scan": ("scan", folder),
            "leaderboard": ("leaderboard", "--corpus", folder),
            "costs": ("costs", "--corpus", folder),
            "gate": ("gate", "--baseline", folder, "--candidate", folder),
        }
        times = {name: [cpu_seconds(c, Path(scratch, name)) for _ in range(2)] for name, c in commands.items()}
    print("| Command | First run | Repeat |\n|---|--:|--:|")
    for name, runs in times.items():
        cells = (f"{seconds:.1f} s ({seconds / base:.1f}×)" for seconds, base in zip(runs, times["scan"], strict=True))
        print(f"| `{name}` | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
