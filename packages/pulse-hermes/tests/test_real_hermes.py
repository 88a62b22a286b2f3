"""Drives real Hermes, from its own environment, through a terminal and against a scripted model on loopback."""

import contextlib
import json
import os
import sqlite3
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from pulse_sessions import load

pexpect = pytest.importorskip("pexpect")

CHECK = ("terminal", {"command": "sh check.sh"})
FIX = ("patch", {"path": "calc.py", "old_string": "a - b", "new_string": "a + b"})
CLAIM = "I fixed add() and all tests pass."
REPLIES = [
    *[CHECK] * 5,
    "The check keeps failing.",
    ("read_file", {"path": "calc.py"}),
    FIX,
    CLAIM,
    CHECK,
    "The check passes now.",
]
CONFIG = """
model: {provider: custom, default: scripted, base_url: "http://127.0.0.1:%d/v1", api_key: none, context_length: 128000}
security: {tirith_enabled: false, allow_lazy_installs: false}
model_catalog: {enabled: false}
curator: {enabled: false}
agent: {verify_on_stop: false}
"""


class Model(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not self.path.endswith("/chat/completions"):
            return self.send_error(404)
        reply = "A title"
        if request.get("tools"):
            reply = REPLIES[len(self.server.requests)]
            self.server.requests.append(request["messages"])
        message = {"role": "assistant", "content": reply}
        if isinstance(reply, tuple):
            function = {"name": reply[0], "arguments": json.dumps(reply[1])}
            call = {"index": 0, "id": f"call_{len(self.server.requests)}", "type": "function", "function": function}
            message |= {"content": None, "tool_calls": [call]}
        ending = "tool_calls" if "tool_calls" in message else "stop"
        choice = {"index": 0, "delta" if request.get("stream") else "message": message, "finish_reason": ending}
        body = json.dumps({"id": "reply", "created": 0, "model": "scripted", "choices": [choice]})
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if request.get("stream") else "application/json")
        self.end_headers()
        self.wfile.write((f"data: {body}\n\ndata: [DONE]\n\n" if request.get("stream") else body).encode())
        return None


@pytest.fixture
def model():
    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def profile(home, model, monkeypatch):
    folder = home / "profile"
    (folder / "cache").mkdir(parents=True)
    (folder / "config.yaml").write_text(CONFIG % model.server_port)
    # Fresh caches are the only way to keep Hermes from looking these up.
    (folder / ".update_check").write_text(json.dumps({"ts": time.time(), "behind": 0, "rev": None, "ver": "0.19.0"}))
    (folder / "models_dev_cache.json").write_text('{"none": {"models": {}}}')
    (folder / "cache" / "openrouter_model_metadata.json").write_text('{"none": {}}')
    monkeypatch.setenv("HERMES_HOME", str(folder))
    return folder


@pytest.fixture
def hermes(program, pulse, profile, monkeypatch):
    """The program, with the plugin installed and enabled."""
    path = program("hermes/bin/hermes")
    monkeypatch.setenv("PATH", f"{path.parent}{os.pathsep}{os.environ['PATH']}")
    assert "Restart Hermes" in pulse("hermes", "install", "--nudge").stdout
    return path


@pytest.fixture
def project(home):
    folder = home / "project"
    folder.mkdir()
    (folder / "calc.py").write_text("def add(a, b):\n    return a - b\n")
    (folder / "check.sh").write_text("grep -q 'a + b' calc.py && echo '1 passed' || { echo '1 failed'; exit 1; }\n")
    return folder


def bare_environment(profile):
    """Pulse is on neither its PATH nor its Python's."""
    return {"HOME": os.environ["HOME"], "HERMES_HOME": str(profile), "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}


@contextlib.contextmanager
def chat(hermes, profile, project):
    environment = bare_environment(profile) | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
    arguments = ["chat", "-t", "terminal,file"]
    terminal = pexpect.spawn(
        str(hermes), arguments, cwd=project, env=environment, dimensions=(50, 200), encoding="utf-8", timeout=120
    )

    def say(line, *awaited):
        terminal.send(line)
        # Enter must come on its own, or Hermes takes it for part of a paste.
        terminal.expect_exact(line[-4:])
        time.sleep(0.3)
        terminal.send("\r")
        for text in awaited:
            terminal.expect(text)

    with contextlib.closing(terminal), (profile / "screen.log").open("w", encoding="utf-8") as terminal.logfile_read:
        terminal.expect("❯")
        yield say


def notes(messages):
    return [message["role"] for message in messages if "[Pulse] " in str(message.get("content"))]


def test_a_session_with_warnings_nudges_a_card_and_a_rating(hermes, pulse, profile, project, model):
    with chat(hermes, profile, project) as say:
        say("Run the check", "The check keeps failing", r"Pulse: .*Details: /pulse")
        say("/pulse", r"\d+/100", "retry_loop", "Solved")
        say("/pulse useful", r"Rated the analysis of session \w+ as useful\. Counted for: .*retry_loop")
        say("/pulse +", "It counts once")
        say("/pulse not-useful", "cannot be changed")
        say("Fix calc.py", "The check passes now", "the agent has been told")
        say("/pulse trends", "1 session, mean score")
        say("/exit", pexpect.EOF)

    loop, claim = model.requests[5], model.requests[9]
    assert notes(loop) == ["tool"], "one note mid-turn, however long the loop goes on"
    assert notes(claim) == ["tool", "user"]
    assert (claim[-2]["content"], claim[-1]["content"][:7]) == (CLAIM, "[Pulse]")
    (session,) = load(profile / "state.db")
    assert [message.text for message in session.messages if message.role == "user"] == ["Run the check", "Fix calc.py"]
    assert not any("[Pulse]" in message.text for message in session.messages if message.role != "system")
    assert json.loads(pulse("weights", "--json").stdout)["weights"]["retry_loop"]["useful"] == 1

    assert pulse("hermes", "uninstall").stderr == ""
    assert not (profile / "plugins" / "pulse").exists()
    with contextlib.closing(sqlite3.connect(profile / "state.db")) as database:
        assert database.execute("SELECT session_id, feedback_rating FROM pulse_results").fetchall() == [(session.id, 1)]


def test_the_tui_shows_the_line_and_needs_an_id(hermes, profile, project):
    command = [hermes.with_name("python"), "-m", "tui_gateway.entry"]
    environment = bare_environment(profile) | {"HERMES_TUI_TOOLSETS": "terminal,file"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=project, env=environment, encoding="utf-8", **pipes) as backend:
        received = map(json.loads, backend.stdout)

        def call(method, **parameters):
            request = {"jsonrpc": "2.0", "id": method, "method": method, "params": parameters}
            print(json.dumps(request), file=backend.stdin, flush=True)
            return next(message for message in received if message.get("id") == method)["result"]

        try:
            window = call("session.create")["session_id"]
            call("prompt.submit", session_id=window, text="Run the check")
            events = (message.get("params", {}) for message in received)
            reply = next(event for event in events if event.get("type") == "message.complete")["payload"]["text"]
            said, _, line = reply.partition("\n\n")
            assert (said, line[:7]) == ("The check keeps failing.", "Pulse: ")
            assert "/pulse ID" in call("slash.exec", session_id=window, command="pulse")["output"]
            details = line.rpartition("Details: /")[2]
            assert "retry_loop" in call("slash.exec", session_id=window, command=details)["output"]
        finally:
            backend.terminate()
    assert load(profile / "state.db")[0].messages[-1].text == said
