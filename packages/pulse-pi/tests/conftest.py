"""The real Pi in RPC mode, talking to a scripted model on loopback."""

import itertools
import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

# Does what /tree does, which RPC mode has no request for.
GOTO_EXTENSION = """export default (pi) =>
  pi.registerCommand("goto", { handler: async (id, ctx) => void (await ctx.navigateTree(id, { summarize: false })) });
"""


class Model(ThreadingHTTPServer):
    """Answers with the next step of `script`: text, a (tool, arguments) pair, or an HTTP error code."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Completions)
        self.script, self.requests, self.numbers = [], [], itertools.count()


class Completions(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        step = self.server.script.pop(0) if self.server.script else "The script has run out."
        if isinstance(step, int):
            self.send_error(step)
            return
        delta, reason = {"content": step}, "stop"
        if isinstance(step, tuple):
            function = {"name": step[0], "arguments": json.dumps(step[1])}
            call = {"index": 0, "id": f"call_{next(self.server.numbers)}", "type": "function", "function": function}
            delta, reason = {"tool_calls": [call]}, "tool_calls"
        chunks = [
            {"choices": [{"index": 0, "delta": {"role": "assistant", **delta}, "finish_reason": reason}]},
            {"choices": [], "usage": {"prompt_tokens": 1000, "completion_tokens": 50}},
        ]
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write("".join(f"data: {data}\n\n" for data in [*map(json.dumps, chunks), "[DONE]"]).encode())

    def log_message(self, *_):
        pass


class Pi:
    def __init__(self, process, model):
        self.process, self.model, self.errors = process, model, []

    def send(self, request):
        """The response's data, and what the user was shown until Pi came to rest."""
        self.process.stdin.write(json.dumps(request).encode() + b"\n")
        self.process.stdin.flush()
        shown, data = [], None
        for record in map(json.loads, self.process.stdout):
            if record.get("method") == "notify":
                shown.append(record["message"])
            elif record["type"] == "extension_error":
                self.errors.append(record)
            elif record["type"] == "response":
                assert record["success"], record
                data = record.get("data") or {}
            if record["type"] == "agent_settled" or (data is not None and data.get("disposition") != "started"):
                return data, shown
        raise AssertionError("Pi exited")

    def say(self, text, *script):
        self.model.script[:] = script
        shown = self.send({"type": "prompt", "message": text})[1]
        assert not self.model.script
        return "\n".join(shown)

    @property
    def state(self):
        return self.send({"type": "get_state"})[0]

    def entries(self, custom_type=None):
        """From every branch."""
        entries = self.send({"type": "get_entries"})[0]["entries"]
        return [entry for entry in entries if custom_type in (None, entry.get("customType"))]

    def close(self):
        if self.process.returncode is None:
            try:
                self.process.communicate(timeout=60)
            finally:
                self.process.kill()
        assert self.errors == []


@pytest.fixture
def model():
    with Model() as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def project(home):
    folder = home / "project"
    folder.mkdir()
    (folder / "calc.py").write_text("def add(a, b):\n    return a - b\n")
    (folder / "test_calc.py").write_text(
        "import unittest\nfrom calc import add\n\n"
        "class Add(unittest.TestCase):\n    def test_add(self):\n        self.assertEqual(add(2, 3), 5)\n"
    )
    return folder


@pytest.fixture
def pi_command(program):
    return [program("node/bin/node"), program("pi/node_modules/@earendil-works/pi-coding-agent/dist/bundle/cli.js")]


@pytest.fixture
def pi_environment(home):
    path = f"{Path(sys.executable).parent}:/usr/bin:/bin"
    return {"HOME": str(home), "PATH": path, "PI_OFFLINE": "1", "PULSE_LIVE_TIMEOUT": "120"}


@pytest.fixture
def start_pi(home, project, model, pi_command, pi_environment):
    folder = home / ".pi" / "agent"
    folder.mkdir(parents=True)
    provider = {
        "baseUrl": f"http://127.0.0.1:{model.server_port}/v1",
        "api": "openai-completions",
        "apiKey": "unused",
        "models": [{"id": "scripted", "cost": {"input": 3, "output": 15, "cacheRead": 0, "cacheWrite": 0}}],
    }
    (folder / "models.json").write_text(json.dumps({"providers": {"local": provider}}))
    (home / "goto.ts").write_text(GOTO_EXTENSION)
    started = []

    def start(*arguments, **variables):
        options = ["--mode", "rpc", "--provider", "local", "--model", "scripted", "-e", home / "goto.ts", *arguments]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        process = subprocess.Popen([*pi_command, *options], cwd=project, env=pi_environment | variables, **pipes)
        started.append(Pi(process, model))
        return started[-1]

    yield start
    for pi in started:
        pi.close()
