"""The real Claude Code and Codex, with a throw-away home and an empty environment, against a scripted model."""

import json
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from pulse_sessions.storage import data_folder

pytestmark = pytest.mark.heavy

RUN = {"run": "python3 -B -m unittest"}
PROMPT = "Fix the failing test in calc.py."
CODE_MODE_MODEL = "gpt-5.6-sol"  # Codex turns code mode on only for the models that it knows.
CODEX_CONFIG = """
model = "scripted"
model_provider = "local"
approval_policy = "never"
sandbox_mode = "workspace-write"
check_for_update_on_startup = false
model_providers.local = { name = "local", base_url = "URL/v1", wire_api = "responses" }
analytics.enabled = false
feedback.enabled = false
[features]
plugins = false
remote_plugin = false
apps = false
daemon_auto_start = false
daemon_updates = false
unbounded_connection_retries = false
shell_snapshot = false
"""


def anthropic_events(step, number):
    if isinstance(step, str):
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}
    else:
        block = {"type": "tool_use", "id": f"call_{number}", "name": "Bash", "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps({"command": step["run"]})}
    usage = {"input_tokens": 100, "output_tokens": 10}
    message = {"id": f"msg_{number}", "role": "assistant", "model": "scripted", "content": [], "usage": usage}
    reason = "end_turn" if isinstance(step, str) else "tool_use"
    yield {"type": "message_start", "message": message}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def openai_events(step, number, *, code_mode):
    if isinstance(step, str):
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step}]}
    elif code_mode:
        script = f"const r = await tools.exec_command({{cmd: {json.dumps(step['run'])}}}); text(r.output);"
        item = {"type": "custom_tool_call", "call_id": f"call_{number}", "name": "exec", "input": script}
    else:
        arguments = json.dumps({"cmd": step["run"]})
        item = {"type": "function_call", "call_id": f"call_{number}", "name": "exec_command", "arguments": arguments}
    yield {"type": "response.created", "response": {"id": f"r{number}"}}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": f"r{number}"}}


class Scripted(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        step, script, requests = "Nothing to add.", self.server.script, self.server.requests
        code_mode = request.get("model") == CODE_MODE_MODEL
        if request.get("tools") or code_mode:  # Titles and other side jobs come without tools.
            requests.append(json.dumps(request.get("messages") or request["input"]))
            step = script.pop(0) if script else step
        if self.path.endswith("responses"):
            events = openai_events(step, len(requests), code_mode=code_mode)
        else:
            events = anthropic_events(step, len(requests))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write("".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def model():
    with ThreadingHTTPServer(("127.0.0.1", 0), Scripted) as server:
        server.script, server.requests = [], []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def claude_code(program, home, url):
    command = [program("claude-code/node_modules/.bin/claude"), "-p", PROMPT, "--output-format", "stream-json"]
    command += ["--verbose", "--tools", "Bash", "--allowedTools", f"Bash({RUN['run']})"]
    command += ["--permission-mode", "acceptEdits"]
    quiet = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
    return command, {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "unused", **quiet}


def codex(program, home, url):
    (home / ".codex/config.toml").write_text(CODEX_CONFIG.replace("URL", url))
    # Nobody is there to approve the hooks that this test has just installed in its own home folder.
    options = ["--skip-git-repo-check", "--dangerously-bypass-hook-trust"]
    return [program("codex/node_modules/.bin/codex"), "exec", *options, PROMPT], {}


def codex_in_code_mode(program, home, url):
    command, variables = codex(program, home, url)
    return [*command, "--model", CODE_MODE_MODEL], variables


@pytest.mark.parametrize("nudge", [True, False], ids=["nudge", "plain"])
@pytest.mark.parametrize("launch", [claude_code, codex, codex_in_code_mode])
def test_notes_reach_the_models_next_request(home, pulse, program, model, launch, nudge):
    (project := home / "project").mkdir()
    (project / "test_calc.py").write_text(
        "import unittest\nclass Add(unittest.TestCase):\n    def test_add(self):\n        self.assertEqual(2 - 3, 5)\n"
    )
    host = "claude-code" if launch is claude_code else "codex"
    assert pulse(host, "install", *["--nudge"] * nudge).returncode == 0
    model.script += [RUN, RUN, RUN, RUN, "I fixed add() and all tests pass.", "Truly, the tests pass."]
    command, variables = launch(program, home, f"http://127.0.0.1:{model.server_port}")
    path = f"{program('node/bin/node').parent}:/usr/bin:/bin"
    environment = {"HOME": str(home), "PATH": path, "PULSE_LIVE_TIMEOUT": "25", **variables}
    done = subprocess.run(command, cwd=project, env=environment, input="", capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, done.stderr
    assert not (data_folder() / "live.log").exists()

    seen = [(request.count("same call has failed"), "no passing run" in request) for request in model.requests]
    if nudge:
        assert seen == [(0, False)] * 3 + [(1, False)] * 2 + [(1, True)]
    else:
        assert seen == [(0, False)] * 5
    assert not any("Details: pulse" in request for request in model.requests)
    if launch is claude_code:  # Codex shows the line only in its terminal interface.
        assert "Details: pulse --session" in done.stdout
    scan = json.loads(pulse("scan", "--json").stdout)
    assert (scan["totals"]["user_turns"], scan["problems"]) == (1, [])
    (analysis,) = scan["sessions"]
    assert (analysis["metrics"]["tool_call_count"], analysis["metrics"]["tool_error_count"]) == (4, 4)
    assert {"retry_loop", "unverified_claim"} <= {signal["name"] for signal in analysis["signals"]}
