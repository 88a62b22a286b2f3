"""A real HTTP server on loopback that plays the model."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from pulse_sessions import Detector, Finding, Registry
from pulse_sessions.__main__ import main


class ModelServer(ThreadingHTTPServer):
    """Gives `answers` in order and repeats the last.

    An answer is the reply's text, `(status, body[, headers])`, or a function from the request to either.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.answers = ["hello"]
        self.requests = []
        self.headers = []
        self.closing = threading.Event()

    @staticmethod
    def completion(text, finish="stop", usage=(100, 20), **message):
        body = {"choices": [{"message": {"role": "assistant", "content": text, **message}, "finish_reason": finish}]}
        return 200, body | ({"usage": {"prompt_tokens": usage[0], "completion_tokens": usage[1]}} if usage else {})

    def hang(self, request):
        self.closing.wait(60)
        return "too late"

    def handle_error(self, request, client_address):
        if not self.closing.is_set():
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.requests.append(request)
        server.headers.append(self.headers)
        answer = server.answers.pop(0) if len(server.answers) > 1 else server.answers[0]
        answer = answer(request) if callable(answer) else answer
        status, body, *headers = server.completion(answer) if isinstance(answer, str) else answer
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        usual = {"Content-Type": "application/json", "Content-Length": str(len(data)), "retry-after-ms": "1"}
        for name, value in (usual | dict(*headers)).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def server(home, monkeypatch):
    """Every test's endpoint, so that none can reach the default one."""
    with ModelServer() as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.005,))
        thread.start()
        monkeypatch.setenv("PULSE_JUDGE_BASE_URL", server.url)
        yield server
        server.closing.set()
        server.shutdown()
        thread.join()


@pytest.fixture
def cli(capsys):
    """Runs `pulse` in this process, since importing the openai library anew takes a second."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        out, err = capsys.readouterr()
        return SimpleNamespace(code=stop.value.code, out=out, err=err, json=lambda: json.loads(out))

    return run


@pytest.fixture
def write_chat(home):
    """Writes a session in which the user and the agent take turns."""

    def write(name, *texts):
        path = home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        messages = [{"role": ("user", "assistant")[i % 2], "content": text} for i, text in enumerate(texts)]
        path.write_text(json.dumps(messages), "utf-8")
        return path

    return write


@pytest.fixture(scope="session")
def reply():
    """A judge's reply. Each verdict is "no" unless given as `(finding, penalty, evidence)`, or None to leave it out."""

    def build(**given):
        names = ("goal_completion", "context_retention", "correction_quality", "hallucination")
        verdicts = [
            dict(zip(("signal", "finding", "penalty", "evidence"), (name, *verdict), strict=True))
            for name, verdict in (dict.fromkeys(names, ("no", 0, [])) | given).items()
            if verdict
        ]
        return json.dumps({"prompt_version": "v2", "verdicts": verdicts})

    return build


@pytest.fixture
def marker_detectors(monkeypatch):
    """Swaps the detectors for two that fire on a marker, so that tuning the real ones changes no test here."""

    def detector(name, marker):
        def detect(view):
            for position, message in enumerate(view.session.messages):
                if marker in message.text:
                    yield Finding(f"Found {marker}", (position,), (marker,))

        return Detector(name=name, detect=detect, target="agent", penalty=10, summary="", advice="")

    detectors = [detector("premature_stop", "STOPPED-EARLY"), detector("correction_chain", "WRONG-AGAIN")]
    monkeypatch.setattr(Registry, "detectors", property(lambda _: {each.name: each for each in detectors}))
