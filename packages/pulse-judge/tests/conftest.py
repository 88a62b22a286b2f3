"""A real HTTP server on loopback that plays the model."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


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
