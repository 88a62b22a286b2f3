"""The otlp sinks, through the official SDK, against a receiver that decodes with the official protobuf definitions."""

import gzip
import json
import os
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
from pulse_sessions._cli.root import run

service = pytest.importorskip("opentelemetry.proto.collector.logs.v1.logs_service_pb2")

TRACE, SPAN = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
UUID = "0b9a1c52-7e0d-4c11-9d55-3f6a2b8c4e70"
LOOP = {"name": "retry_loop", "target": "agent", "severity": "warning", "penalty": 12.5, "messages": [3]}
ANALYSIS = {
    "session_id": UUID,
    "harness": "toy",
    "model": "m1",
    "task_type": "coding",
    "status": "ok",
    "metrics": {},
    "engine": {"fingerprint": "abc"},
    "score": 88,
    "colour": "green",
    "started_at": 1e9,
    "ended_at": 1e9 + 60,
    "signals": [LOOP | {"label": "It ran make four times", "evidence": ["make private-target"]}],
}


def plain(attributes):
    return {each.key: getattr(each.value, each.value.WhichOneof("value")) for each in attributes}


@pytest.fixture
def receiver(monkeypatch):
    state = SimpleNamespace(status=200, requests=[], records=[], slow_bytes=0)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            body = gzip.decompress(body) if self.headers["Content-Encoding"] == "gzip" else body
            (logs,) = service.ExportLogsServiceRequest.FromString(body).resource_logs
            state.requests.append((self.path, self.headers, plain(logs.resource.attributes), body))
            if state.status == 200:
                state.records += logs.scope_logs[0].log_records
            self.send_response(state.status)
            self.send_header("Content-Length", str(state.slow_bytes))
            self.end_headers()
            for _ in range(state.slow_bytes):
                time.sleep(0.02)
                self.wfile.write(b" ")

        def log_message(self, *_):
            pass

    for name in [name for name in os.environ if name.startswith("OTEL_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        state.url = f"http://127.0.0.1:{server.server_port}"
        yield state
        server.shutdown()


def send(sink, *changes, flags=()):
    Path("export").write_text("".join(json.dumps(ANALYSIS | each) + "\n" for each in changes or [{}]))
    return run(["scan", "export", "--no-index", "--sink", sink, *flags])


def test_a_score_and_each_signal_become_evaluation_events(receiver):
    unscored = {"session_id": "short", "score": None, "signals": []}
    assert send(f"otlp={receiver.url}", {}, unscored, flags=["--tag", "team=pay"]) == 0
    ((path, headers, resource, body),) = receiver.requests
    assert (path, headers["Content-Type"], resource["service.name"]) == ("/v1/logs", "application/x-protobuf", "pulse")
    assert b"make" not in body
    assert {(each.event_name, each.time_unix_nano) for each in receiver.records} == {
        ("gen_ai.evaluation.result", (10**9 + 60) * 10**9)
    }
    score, signal = (plain(each.attributes) for each in receiver.records)
    keys = [f"gen_ai.evaluation.{key}" for key in ("name", "score.value", "score.label", "explanation")]
    assert [score[key] for key in keys] == ["pulse.score", 88, "green", "retry loop"]
    assert [signal[key] for key in keys] == ["pulse.signal.retry_loop", 12.5, "warning", "retry loop"]
    assert (signal["gen_ai.conversation.id"], signal["pulse.blame"], signal["pulse.tag.team"]) == (UUID, "agent", "pay")


def test_an_event_is_tied_to_its_trace(receiver):
    send(f"otlp={receiver.url}", {"session_id": "chat-7", "trace_id": TRACE, "span_id": SPAN})
    record = receiver.records[0]
    assert (record.trace_id.hex(), record.span_id.hex()) == (TRACE, SPAN)
    assert plain(record.attributes)["gen_ai.conversation.id"] == "chat-7"


@pytest.mark.parametrize(
    ("session_id", "is_kept"),
    [("ses_0a1b2c3d4ffeQw7ZxK2mNp9RtY", True), (f"T-{UUID}", True), ("ses_payroll_for_ann", False), ("notes", False)],
)
def test_the_conversation_has_its_harnesss_id_unless_that_may_be_a_name(receiver, session_id, is_kept):
    send(f"otlp={receiver.url}", {"session_id": session_id})
    assert (plain(receiver.records[0].attributes)["gen_ai.conversation.id"] == session_id) == is_kept


def test_the_standard_variables_apply_and_no_text_outranks_them(receiver, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_LOGS_ENDPOINT", f"{receiver.url}/custom")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_HEADERS", "x-tenant=blue")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip")
    monkeypatch.setenv("OTEL_SERVICE_NAME", "agents")
    monkeypatch.setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "true")
    assert send("otlp") == send("otlp", flags=["--no-text"]) == 0
    (path, headers, resource, with_text), (*_, without_text) = receiver.requests
    assert (path, headers["x-tenant"], resource["service.name"]) == ("/custom", "blue", "agents")
    assert b"It ran make four times\nmake private-target" in with_text
    assert b"make" not in without_text


def test_a_failed_delivery_exits_1_and_is_sent_next_time(receiver, capsys):
    receiver.status = 401
    assert send(f"otlp-new={receiver.url}") == 1
    assert "401" in capsys.readouterr().err
    receiver.status = 200
    assert send(f"otlp-new={receiver.url}") == 0
    assert len(receiver.records) == 2


def test_an_answer_that_trickles_is_given_up(receiver, monkeypatch, capsys):
    receiver.slow_bytes = 100
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "0.5")
    assert send(f"otlp={receiver.url}") == 1
    assert "no complete answer" in capsys.readouterr().err


def test_no_credential_is_sent_with_the_text(receiver, monkeypatch):
    monkeypatch.setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "true")
    secret = "madeUp7Qz4Xk"
    messages = [{"role": "user", "content": f"Deploy it. The password is {secret}"}]
    for _ in range(4):
        call = {"name": "bash", "arguments": {"command": f"./deploy {secret}"}}
        messages.append({"role": "assistant", "content": "", "tool_calls": [call]})
        messages.append({"role": "tool", "content": f"Error: refused {secret}", "is_error": True})
    Path("chat.json").write_text(json.dumps(messages))
    assert run(["scan", "chat.json", "--sink", f"otlp={receiver.url}"]) == 0
    # An export from before redaction had a version.
    assert (
        send(f"otlp={receiver.url}", {"signals": [LOOP | {"label": "", "evidence": [f"redis-cli -a {secret}"]}]}) == 0
    )
    fresh, old = (body for *_, body in receiver.requests)
    assert b"./deploy [REDACTED" in fresh
    assert b"redis-cli -a [REDACTED" in old
    assert secret.encode() not in fresh + old


def test_a_scheduled_run_sends_only_what_is_new(receiver):
    def newly_sent(*changes, path=""):
        receiver.records.clear()
        assert send(f"otlp-new={receiver.url}{path}", *changes) == 0
        return [plain(each.attributes)["gen_ai.evaluation.name"] for each in receiver.records]

    assert len(newly_sent({})) == 2
    assert newly_sent({}, {"session_id": "busy", "running": True, "ended_at": time.time()}) == []
    grown = {"score": 80, "signals": [*ANALYSIS["signals"], LOOP | {"name": "gave_up", "label": ""}]}
    assert newly_sent(grown) == ["pulse.score", "pulse.signal.gave_up"]
    assert len(newly_sent(grown, path="/another")) == 3


@pytest.mark.parametrize("sink", ["otlp", "otlp=collector:4318"])
def test_nothing_is_sent_without_an_address(receiver, sink, capsys):
    assert send(sink) == 1
    assert "needs an http or https address" in capsys.readouterr().err
