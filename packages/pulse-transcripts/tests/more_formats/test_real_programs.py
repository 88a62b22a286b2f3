"""The real Copilot CLI, Qwen Code and Codex, with a throw-away home and no environment, against a scripted model."""

import json
import subprocess
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

pytestmark = pytest.mark.heavy

PROMPT = "Fix the failing test in calc.py."
RUN = {"command": "python3 -B -m unittest", "description": "Run the tests"}
USAGE = {"prompt_tokens": 1000, "completion_tokens": 50, "total_tokens": 1050}
USAGE |= {"prompt_tokens_details": {"cached_tokens": 600}, "completion_tokens_details": {"reasoning_tokens": 20}}
CODEX_CONFIG = """
model = "scripted"
model_provider = "local"
sandbox_mode = "workspace-write"
check_for_update_on_startup = false
model_providers.local = { name = "local", base_url = "http://127.0.0.1:PORT/v1", wire_api = "responses" }
analytics.enabled = false
feedback.enabled = false
features = { plugins = false, remote_plugin = false, apps = false, daemon_auto_start = false, daemon_updates = false }
"""


class Scripted(BaseHTTPRequestHandler):
    """Answers a chat completion with the script's next step: text, or the arguments for the shell tool."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.endswith("responses"):
            self.answer_codex()
            return
        tools = {tool.get("function", {}).get("name") for tool in request.get("tools") or ()}
        shell = next(iter(tools & {"bash", "run_shell_command"}), None)
        step = self.server.script.pop(0) if shell and self.server.script else "Nothing to add."
        delta, reason, number = {"content": step}, "stop", len(self.server.script)
        if isinstance(step, dict):
            function = {"name": shell, "arguments": json.dumps(step)}
            call = {"index": 0, "id": f"call_{number}", "type": "function", "function": function}
            delta, reason = {"tool_calls": [call]}, "tool_calls"
        about = {"id": f"r{number}", "object": "chat.completion.chunk", "created": 1, "model": "scripted"}
        choice = {"index": 0, "delta": {"role": "assistant", **delta}, "finish_reason": reason}
        chunks = [about | {"choices": [choice]}, about | {"choices": [], "usage": USAGE}]
        self.stream([*map(json.dumps, chunks), "[DONE]"])

    def answer_codex(self):
        step, number = self.server.script.pop(0), len(self.server.script)
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step}]}
        if isinstance(step, dict):
            item = {"type": "function_call", "call_id": f"call_{number}", "name": "exec_command"}
            item["arguments"] = json.dumps({"cmd": step["command"]})
        usage = {"input_tokens": 1000, "input_tokens_details": {"cached_tokens": 600}, "output_tokens": 50}
        response = {"id": uuid.uuid4().hex, "usage": usage | {"total_tokens": 1050}}
        done = {"type": "response.output_item.done", "item": item}
        self.stream(map(json.dumps, [done, {"type": "response.completed", "response": response}]))

    def stream(self, events):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write("".join(f"data: {data}\n\n" for data in events).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def model():
    with ThreadingHTTPServer(("127.0.0.1", 0), Scripted) as server:
        server.script = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def project(home):
    (project := home / "project").mkdir()
    (project / "test_calc.py").write_text(
        "import unittest\nclass Add(unittest.TestCase):\n    def test_add(self):\n        self.assertEqual(2 - 3, 5)\n"
    )
    return project


def copilot_cli(program, url):
    command = [program("copilot-cli/node_modules/.bin/copilot"), "--allow-all-tools"]
    return command, {"COPILOT_OFFLINE": "true", "COPILOT_PROVIDER_BASE_URL": url, "COPILOT_MODEL": "scripted"}


def qwen_code(program, url):
    command = [program("qwen-code/node_modules/.bin/qwen"), "--auth-type", "openai", "--yolo"]
    quiet = {"QWEN_USAGE_STATISTICS_ENABLED": "false"}
    return command, {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": "unused", "OPENAI_MODEL": "scripted", **quiet}


@pytest.mark.parametrize(("launch", "version"), [(copilot_cli, "1.0.102"), (qwen_code, "0.24.4")])
def test_a_false_claim_is_caught_and_a_resumed_session_counts_once(
    home, pulse, program, model, project, launch, version
):
    command, variables = launch(program, f"http://127.0.0.1:{model.server_port}/v1")
    environment = {"HOME": str(home), "PATH": f"{program('node/bin/node').parent}:/usr/bin:/bin", **variables}

    def run(*arguments):
        options = {"cwd": project, "env": environment, "input": "", "capture_output": True, "text": True}
        done = subprocess.run([*command, *arguments], timeout=400, check=False, **options)
        assert (done.returncode, model.script) == (0, []), done.stderr
        scan = json.loads(pulse("scan", "--json").stdout)
        (session,) = scan["sessions"]
        assert scan["problems"] == []
        names = ("user_turns", "tool_call_count", "tool_error_count", "input_tokens", "output_tokens")
        return session, [scan["totals"][name] for name in names]

    model.script += [RUN | {"command": "ls"}, RUN, RUN, RUN, RUN, "I fixed add() and all tests pass."]
    session, totals = run("-p", PROMPT)
    assert {each["name"] for each in session["signals"] if each["penalty"]} == {"retry_loop", "unverified_claim"}
    assert (session["harness"], session["harness_version"]) == (launch.__name__.replace("_", "-"), version)
    assert (session["project"], totals) == (str(project), [1, 5, 4, 2400, 300])

    model.script += ["They still fail."]
    assert run("--continue", "-p", "Do they really?")[1] == [2, 5, 4, 2800, 350]


def test_codexs_stream_agrees_with_its_rollout_and_gives_way_to_it(home, pulse, program, model, project):
    (home / ".codex").mkdir()
    (home / ".codex/config.toml").write_text(CODEX_CONFIG.replace("PORT", str(model.server_port)))
    command = [program("codex/node_modules/.bin/codex"), "exec", "--json", "--skip-git-repo-check"]
    environment = {"HOME": str(home), "PATH": f"{program('node/bin/node').parent}:/usr/bin:/bin"}
    model.script += [RUN, RUN, RUN, RUN, "I fixed add() and all tests pass.", RUN, "They still fail."]
    with (stream := home / "stream.jsonl").open("w") as output:
        for arguments in ([PROMPT], ["resume", "--last", "Do they really?"]):
            options = {"cwd": project, "env": environment, "input": b"", "stdout": output}
            subprocess.run([*command, *arguments], timeout=400, check=True, **options)
    names = ("sessions", "user_turns", "tool_call_count", "tool_error_count", "input_tokens", "output_tokens")
    for paths, prompts in (([stream], 0), ([stream, home / ".codex/sessions"], 2)):
        scan = json.loads(pulse("scan", "--json", *paths).stdout)
        assert ([scan["totals"][name] for name in names], scan["problems"]) == ([1, prompts, 5, 5, 2800, 350], [])
