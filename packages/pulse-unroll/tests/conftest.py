import json
import shutil
from pathlib import Path

import pytest

DATA = Path(__file__).parent / "data"
BLOCK = "    if _from <= {0} <= _to:\n"
ENDING = """\
    return {"steps": step_log, "messages": messages, "replay_duration_ms": time.perf_counter_ns()}


print("=== STRUCTURED OUTPUT ===")
print(json.dumps(replay()))
"""


@pytest.fixture
def sample(home):
    """Copies a sample into `corpus/`: a1 is the new layout, b2 has its quirks, c3 is the layout of 0.5.0."""

    def copy(mark):
        (home / "corpus").mkdir(exist_ok=True)
        return Path(shutil.copy(next(DATA.glob(f"*_{mark * 3}*.py")), home / "corpus"))

    return copy


@pytest.fixture(scope="session")
def trace_text():
    """A runnable trace, as unroll lays it out. A turn is a prompt, (name, arguments, result) for each call, a reply."""

    def build(*turns):
        steps = []
        for prompt, *calls, reply in turns:
            for name, arguments, result in calls:
                steps.append(({"kind": "post_api_request", "api_duration_ms": 100}, None))
                steps.append(({"kind": "tool_call", "name": name, "duration_ms": 10}, (arguments, result)))
            steps.append(({"kind": "post_api_request", "api_duration_ms": 100}, None))
            steps += [({"kind": "user_message", "text": prompt}, None), ({"kind": "llm_call", "text": reply}, None)]
        timeline = [{"kind": step["kind"], "offset_ms": 100 * number} for number, (step, _) in enumerate(steps)]
        text = f'import json, time\nSESSION_ID = "made"\nMODEL = "m"\nTIMELINE = {json.dumps(timeline, indent=2)}\n'
        text += "def replay(_from=0, _to=10**6):\n    messages, step_log = [], []\n"
        for number, (step, call) in enumerate(steps):
            text += BLOCK.format(number)
            if call:
                text += f"        _tool_args_{number} = {json.dumps(call[0])}\n"
                text += f"        _tool_default_{number} = {json.dumps(call[1], ensure_ascii=False)}\n"
                text += f'        messages.append({{"role": "tool", "content": _tool_default_{number}}})\n'
            text += f"        step_log.append({json.dumps({'step': number, **step})})\n"
        return text + ENDING

    return build


@pytest.fixture
def write(home):
    def write_file(text, name="trace.py"):
        (path := home / name).parent.mkdir(exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write_file


@pytest.fixture
def run():
    """Runs a command of this package in this process, and gives its exit code and JSON."""
    from click.testing import CliRunner
    from pulse_sessions import Registry, resolve

    def invoke(name, *arguments):
        command = resolve(Registry.discover().commands[name].command)
        result = CliRunner().invoke(command, [*map(str, arguments), "--json"], catch_exceptions=False)
        return result.exit_code, json.loads(result.stdout)

    return invoke
