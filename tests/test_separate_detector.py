"""A detector in a package of its own sees what the standard ones see, in every harness."""

import json
import os
import subprocess
from pathlib import Path

import pytest

# Taken before the home folder is swapped, so that the installer keeps its settings and cache.
INSTALLER_ENVIRONMENT = dict(os.environ)
COMMAND, ERROR = "python migrate.py", "KeyError: 'owner'"

pytestmark = pytest.mark.install


def claude_code(commands):
    turns = [("user", "Run the migration.")]
    for number, (command, exit_code) in enumerate(commands):
        call = {"type": "tool_use", "id": f"t{number}", "name": "Bash", "input": {"command": command}}
        output = f"Exit code {exit_code}\n{ERROR}" if exit_code else ""
        result = {"type": "tool_result", "tool_use_id": f"t{number}", "is_error": bool(exit_code), "content": output}
        turns += [("assistant", [call]), ("user", [result])]
    for at, (role, content) in enumerate(turns):
        ids = {"uuid": f"u{at}", "parentUuid": f"u{at - 1}" if at else None, "sessionId": "s"}
        yield {"type": role, **ids, "message": {"role": role, "content": content}}


def codex(commands):
    items = [{"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Run the migration."}]}]
    for number, (command, exit_code) in enumerate(commands):
        call = {"name": "exec_command", "arguments": json.dumps({"cmd": command})}
        output = f"Wall time: 0.1 seconds\nProcess exited with code {exit_code}\nOutput:\n{ERROR * bool(exit_code)}"
        items.append({"type": "function_call", "call_id": f"c{number}", **call})
        items.append({"type": "function_call_output", "call_id": f"c{number}", "output": output})
    yield {"type": "session_meta", "payload": {"id": "s", "cwd": "/app"}}
    yield from ({"type": "response_item", "payload": item} for item in items)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    command = ["uv", "pip", "install", "-q", "--no-deps", "--target", folder, Path(__file__).with_name("retry-plugin")]
    subprocess.run(command, env=INSTALLER_ENVIRONMENT, check=True)
    return folder


@pytest.mark.parametrize("harness", [claude_code, codex])
def test_it_reproduces_a_plain_retry_loop(harness, site, pulse, home, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(site))

    def found(*commands):
        (home / "s.jsonl").write_text("".join(json.dumps(record) + "\n" for record in harness(commands)))
        analysis = json.loads(pulse("--file", "s.jsonl", "--json").stdout)
        assert (analysis["harness"], analysis["engine"]["failed"]) == (harness.__name__.replace("_", "-"), {})
        cited = {signal["name"]: (signal["messages"], signal["evidence"]) for signal in analysis["signals"]}
        return cited.get("same_failure"), cited.get("retry_loop")

    failure = (COMMAND, 1)
    assert found(failure, failure, failure) == (([1, 3, 5], [COMMAND, ERROR]),) * 2
    assert found(failure, failure, ("sed -i s/owner/user/ migrate.py", 0), failure) == (None, None)
