"""Loopback servers, scripted models, and a patrol over resources that a test can edit."""

import contextlib
import json
import ssl
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, unquote, urlsplit

import pytest
from pulse_sessions import Settings, Usage
from pulse_sessions_judge.client import ModelError, Reply, ToolRequest
from pulse_sessions_patrol._config import Config
from pulse_sessions_patrol._patrol import Patrol
from pulse_sessions_patrol._run import run
from pulse_sessions_patrol._store.database import open_store
from pulse_sessions_patrol.sources import PatrolSource

NOW = 1_800_000_000.0


@pytest.fixture(autouse=True)
def no_real_services(home, monkeypatch):
    """A run with the default settings must not ask this machine's systemd or ZFS."""
    for source in ("SYSTEMD", "ZFS", "MDRAID"):
        monkeypatch.setenv(f"PULSE_PATROL_{source}_ENABLED", "false")


@pytest.fixture
def printing(tmp_path):
    """A command that prints the text given for the first of its arguments that has one."""

    def command(**outputs):
        (tmp_path / "outputs.json").write_text(json.dumps(outputs))
        script = "import json, sys; texts = json.load(open(sys.argv[1])); "
        script += "print(next(texts[word] for word in sys.argv if word in texts))"
        return [sys.executable, "-S", "-X", "utf8", "-c", script, str(tmp_path / "outputs.json")]

    return command


@pytest.fixture
def serve():
    """Starts a loopback server. `answer(request)` gives a JSON value, or a status and one."""
    servers = []

    def start(answer, certificate=None):
        requests = []

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                url, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
                request = SimpleNamespace(
                    method=self.command,
                    path=unquote(url.path),
                    query=dict(parse_qsl(url.query)),
                    headers=self.headers,
                    body=body,
                    json=json.loads(body) if body.startswith(b"{") else None,
                )
                requests.append(request)
                reply = answer(request)
                status, value = reply if isinstance(reply, tuple) else (200, reply)
                content = json.dumps(value).encode()
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(content)))
                with contextlib.suppress(ConnectionError):  # The client may have timed out.
                    self.end_headers()
                    self.wfile.write(content)

            do_POST = do_GET

            def log_message(self, *arguments):
                pass

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            certificate.configure_cert(context)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        servers.append(server)
        port = server.server_address[1]
        return SimpleNamespace(url=f"http{'s' if certificate else ''}://127.0.0.1:{port}", port=port, requests=requests)

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def _rows(messages):
    return [json.loads(line) for line in messages[1]["content"].splitlines() if line.startswith("{")]


def _faults(row):
    """What a careful reader makes of one line of readings, at the default limits."""
    age = row.get("backup_age", "")
    seen = {
        "high_cpu": row.get("cpu", 0) > 70,
        "high_memory": row.get("memory", 0) > 80,
        "high_disk": row.get("disk", 0) > 75,
        "smart_failure": row.get("smart", "").startswith(("critical", "warning")),
        "backup_failed": "backup_error" in row,
        "backup_stale": "day" in age or age == "never",
        "guest_unreachable": row.get("reachable") is False,
    }
    return [signal for signal, is_there in seen.items() if is_there]


def _report(resource_id, signal):
    text = {
        "description": "The reading has stayed beyond its limit, which puts the services on this resource at risk.",
        "recommendation": "Look at what changed recently on it, and add capacity if the load is expected.",
    }
    return "patrol_report_finding", {"resource_id": resource_id, "signal": signal, **text}


def _one_by_one(calls, messages):
    done = sum(message["role"] == "tool" for message in messages)
    return calls[done : done + 1]


def good(messages, tools):
    """Files each fault once, one in a turn, which is the dearest way."""
    rows = _rows(messages)
    faults = [(row["id"], signal) for row in rows if "id" in row for signal in _faults(row)]
    opened = [(row["resource_id"], row["signal"]) for row in rows if "last_evidence" in row]
    calls = [_report(*fault) for fault in faults if fault not in opened]
    for key in opened:
        verdict = "present" if key in faults else "resolved"
        calls.append(("patrol_assess_finding", {"resource_id": key[0], "signal": key[1], "verdict": verdict}))
    return _one_by_one(calls, messages)


def needs_prompting(messages, tools):
    if tools == ["patrol_report_finding"]:
        return [_report(row["resource_id"], row["signal"]) for row in _rows(messages)]
    return good(messages, tools) if tools == ["patrol_assess_finding"] else []


def wrong(messages, tools):
    """Accuses the healthy, absolves the faulty, and makes up resources and tools."""
    calls = [_report("qemu/9999", "high_cpu"), ("run_command", {"command": "reboot"}), ("pulse_query", "{not json")]
    calls += [_report("qemu/100", "made_up"), ("patrol_report_finding", {"resource_id": ["x"], "signal": {}})]
    for row in _rows(messages):
        if "id" in row:
            calls += [_report(row["id"], s) for s in ("smart_failure", "high_cpu", "other") if s not in _faults(row)]
        else:
            calls.append(("patrol_assess_finding", {**row, "verdict": "resolved"}))
    return calls if len(messages) == 2 else []


def failing(messages, tools):
    raise ModelError("scripted answered HTTP 500")


SCRIPTS = {
    "good": good,
    "needs_prompting": needs_prompting,
    "silent": lambda messages, tools: [],
    "wrong": wrong,
    "looping": lambda messages, tools: [("pulse_query", {"text": "qemu"})],
    "wandering": lambda messages, tools: [("pulse_query", {"text": f"nothing {len(messages)}"})],
    "failing": failing,
    "absent": None,
}


def _calls(script, messages, tools):
    return [
        ToolRequest(f"call_{len(messages)}_{number}", name, given if isinstance(given, str) else json.dumps(given))
        for number, (name, given) in enumerate(script(messages, tools))
    ]


class ScriptedChat:
    def __init__(self, script):
        self.script, self.requests = script, []

    def chat(self, messages, *, tools, max_tokens):
        names = [tool.name for tool in tools]
        self.requests.append(SimpleNamespace(messages=list(messages), tools=names))
        calls = _calls(self.script, messages, names)
        return Reply(text="" if calls else "Done.", tool_calls=tuple(calls), usage=Usage("scripted", 500, 20))


@pytest.fixture
def scripts():
    return SCRIPTS


@pytest.fixture
def model_server(serve):
    """A script behind an OpenAI-compatible endpoint. It counts a token for every three bytes, which errs high."""

    def start(script):
        def answer(request):
            names = [tool["function"]["name"] for tool in request.json["tools"]]
            try:
                calls = _calls(SCRIPTS.get(script, script), request.json["messages"], names)
            except ModelError:
                return 500, {"error": {"message": "out of memory"}}
            message = Reply(text="" if calls else "Done.", tool_calls=tuple(calls), usage=Usage("scripted")).message()
            usage = {"prompt_tokens": len(request.body) // 3, "completion_tokens": 50}
            return {"choices": [{"message": message, "finish_reason": "stop"}], "usage": usage}

        return serve(answer)

    return start


class Lab:
    def __init__(self, store):
        self.store, self.now, self.resources, self.settings = store, NOW, [], {}
        self.sources = [PatrolSource(name="lab", collect=lambda context: self.collect())]
        self.chat = None

    def collect(self):
        return self.resources

    @property
    def patrol(self):
        settings = Settings({"patrol": self.settings})
        config = Config.load(settings, [source.name for source in self.sources])
        return Patrol(store=self.store, sources=self.sources, config=config, settings=settings, clock=lambda: self.now)

    def run(self, script="absent", after=60):
        self.now += after
        script = SCRIPTS.get(script, script)
        self.chat = ScriptedChat(script)
        return run(self.patrol, script and (lambda: ("scripted", self.chat)))

    def found(self, script="absent", after=60):
        return {finding.key: finding.severity for finding in self.run(script, after).findings}

    def use(self, module, settings):
        name = module.split(".")[0]
        self.sources = [PatrolSource(name=name, collect=f"pulse_sessions_patrol._sources.{module}:collect")]
        self.settings[name] = settings

    @property
    def finding(self):
        (only,) = self.store.findings()
        return only


@pytest.fixture
def new_lab(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        yield lambda: Lab(stack.enter_context(open_store(tmp_path_factory.mktemp("patrol"))))


@pytest.fixture
def lab(new_lab):
    return new_lab()


@pytest.fixture
def configure(home, monkeypatch):
    """Writes the user's settings file."""
    monkeypatch.setenv("PULSE_HOME", str(home / "own"))
    (home / "own").mkdir()
    return (home / "own" / "pulse.toml").write_text


@pytest.fixture
def cli(capsys):
    """Runs `pulse patrol` in this process."""
    from pulse_sessions._cli.root import run as main

    def call(*arguments):
        code = main(["patrol", *map(str, arguments)])
        out, err = capsys.readouterr()
        return SimpleNamespace(code=code, out=out, err=err, json=json.loads(out) if out.startswith("{") else None)

    return call
