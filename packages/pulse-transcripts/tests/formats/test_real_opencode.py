"""The real OpenCode 2, with a throw-away home and an empty environment, against a scripted model."""

import json
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

pytestmark = pytest.mark.heavy

RUN = {"command": "python3 -B -m unittest"}
USAGE = {"prompt_tokens": 1000, "completion_tokens": 50, "prompt_tokens_details": {"cached_tokens": 600}}


class Scripted(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        script = self.server.script
        step = script.pop(0) if request.get("tools") and script else "Fix the addition"  # A title needs no tools.
        if isinstance(step, str):
            delta, reason = {"content": step}, "stop"
        else:
            function = {"name": "shell", "arguments": json.dumps(step)}
            call = {"index": 0, "id": f"call_{len(script)}", "type": "function", "function": function}
            delta, reason = {"tool_calls": [call]}, "tool_calls"
        chunk = {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}], "usage": USAGE}
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def model_url():
    with ThreadingHTTPServer(("127.0.0.1", 0), Scripted) as server:
        server.script = [{"command": "ls"}, RUN, RUN, RUN, RUN, "I fixed add() and all tests pass."]
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1"
        server.shutdown()


def test_a_scan_finds_the_session_and_its_false_claim(home, pulse, program, model_url):
    (project := home / "project").mkdir()
    (project / "test_calc.py").write_text(
        "import unittest\nclass Add(unittest.TestCase):\n    def test_add(self):\n        self.assertEqual(2 - 3, 5)\n"
    )
    provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": model_url}, "models": {"scripted": {}}}
    (project / "opencode.json").write_text(json.dumps({"model": "local/scripted", "provider": {"local": provider}}))
    offline = {f"OPENCODE_DISABLE_{what}": "1" for what in ("MODELS_FETCH", "AUTOUPDATE", "FREE_MODELS")}
    environment = {"HOME": str(home), "PATH": "/usr/bin:/bin", **offline}

    def opencode(*arguments):
        command = [program("opencode/node_modules/.bin/opencode"), *arguments, "--standalone"]
        done = subprocess.run(
            command, cwd=project, env=environment, input="", capture_output=True, text=True, timeout=240
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    opencode("run", "Fix the failing test in calc.py.")
    scan = json.loads(pulse("scan", "--json").stdout)
    (analysis,) = scan["sessions"]
    names = ("user_turns", "tool_call_count", "tool_error_count", "input_tokens", "output_tokens")
    assert ([scan["totals"][name] for name in names], scan["problems"]) == ([1, 5, 4, 2400, 300], [])
    assert {"retry_loop", "unverified_claim"} <= {signal["name"] for signal in analysis["signals"]}
    assert (analysis["title"], analysis["repository"]) == ("Fix the addition", "project")

    (home / "export.json").write_text(opencode("session", "export", analysis["session_id"]))
    exported = json.loads(pulse("--file", "export.json", "--json").stdout)
    assert [exported[key] for key in ("harness", "metrics", "signals")] == [
        analysis[key] for key in ("harness", "metrics", "signals")
    ]
