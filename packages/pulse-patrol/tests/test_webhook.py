import contextlib
import socket
import subprocess
import threading
import time

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pulse_sessions import PulseError
from pulse_sessions_patrol import _http
from pulse_sessions_patrol._store.records import Finding
from pulse_sessions_patrol._webhook import guess_format, message
from pulse_sessions_patrol.sources import Resource


def fill(lab, percent):
    lab.resources = [Resource(id="pool", kind="storage", disk=percent)]
    return lab.run()


def test_the_webhook_hears_only_what_is_new(lab, serve):
    server = serve(lambda request: {})
    lab.settings = {"webhook": f"{server.url}/hook?key=1"}
    for percent in (10, 80, 81, 99, 80, 99, 10, 80):
        fill(lab, percent)
    assert [r.json["findings"][0]["severity"] for r in server.requests] == ["warning", "critical", "warning"]
    assert {(request.path, request.query["key"]) for request in server.requests} == {("/hook", "1")}


def test_a_failed_announcement_is_made_again_and_mentions_nobody(lab, serve):
    statuses = [500, 200]
    server = serve(lambda request: (statuses.pop(0), {}))
    lab.settings = {"webhook": f"{server.url}/hush-hush"}
    lab.resources = [Resource(id="pool", kind="storage", name="<!channel>", disk=80)]
    error = lab.run().errors["webhook"]
    assert "500" in error
    assert "hush-hush" not in error
    assert not lab.run().errors
    lab.run()
    assert len(server.requests) == 2
    assert "<!channel>" not in server.requests[1].json["text"]


def test_a_mistyped_webhook_is_named_before_there_is_news(lab):
    lab.resources, lab.settings = [Resource(id="pool", kind="storage", disk=10)], {"webhook": "chat.example/hook"}
    assert "http://" in lab.run().errors["webhook"]


def test_an_unusable_proxy_does_not_cost_the_report(lab, serve, monkeypatch):
    server = serve(lambda request: {})
    monkeypatch.setattr(_http, "_LOOPBACK", ())
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", server.url.replace("http", "gopher"))
    lab.resources, lab.settings = [Resource(id="pool", kind="storage", disk=90)], {"webhook": server.url}
    result = lab.run()
    assert ("proxy" in result.errors["webhook"], len(result.findings)) == (True, 1)


@pytest.mark.parametrize(
    ("format", "keys"),
    [
        ("json", {"version", "text", "findings"}),
        ("slack", {"text"}),
        ("discord", {"content", "allowed_mentions"}),
        ("ntfy", set()),
    ],
)
def test_each_service_gets_its_own_form(lab, serve, format, keys):
    server = serve(lambda request: {})
    lab.settings = {"webhook": server.url, "webhook_format": format}
    fill(lab, 99)
    (request,) = server.requests
    assert set(request.json or ()) == keys
    assert b"critical: pool: Storage is almost full" in request.body


@given(st.lists(st.text("x_é😀", min_size=1, max_size=5), min_size=1, max_size=30), st.sampled_from([1, 40, 700]))
def test_no_message_is_too_long_and_none_hides_that_there_is_more(texts, times):
    names = dict.fromkeys(("id", "resource_id", "signal", "resource_name", "resource_type", "source", "title"), "a")
    findings = [
        Finding(**names, severity="warning", evidence=text * times, first_seen=0, last_seen=0) for text in texts
    ]
    discord, ntfy = message(findings, "discord")["json"]["content"], message(findings, "ntfy")["content"]
    assert len(discord.encode("utf-16-le")) <= 2 * 2000
    assert len(ntfy) < 4096
    for text in (discord, ntfy.decode()):
        left_out = len(texts) - text.count("warning: ")
        assert left_out < len(texts)
        assert not left_out or f"and {left_out} more" in text


@pytest.mark.parametrize(
    ("host", "path", "format"),
    [
        ("discord.com", "/api/webhooks/1/a", "discord"),
        ("discord.com", "/api/webhooks/1/a/slack", "json"),
        ("ntfy.sh", "/topic", "ntfy"),
        ("chat.example.com", "/hooks/a", "json"),
    ],
)
def test_a_well_known_address_needs_no_format(host, path, format):
    assert guess_format(host, path) == format


def test_the_heartbeat_stops_when_nothing_is_checked_or_the_webhook_fails(lab, serve):
    statuses = [200, 500]
    monitor, hook = serve(lambda request: {}), serve(lambda request: (statuses.pop(0), {}))
    lab.settings = {"heartbeat": f"{monitor.url}/ping?id=1", "webhook": hook.url}
    beats = [fill(lab, percent) and len(monitor.requests) for percent in (10, 80, 99)]
    lab.sources, statuses[:] = [], [200]
    lab.run()
    assert [*beats, len(monitor.requests)] == [1, 2, 2, 2]
    assert (monitor.requests[0].path, monitor.requests[0].query) == ("/ping", {"id": "1"})


def test_a_heartbeat_that_fails_is_an_error(lab, serve):
    lab.settings = {"heartbeat": serve(lambda request: (404, {})).url}
    assert "404" in fill(lab, 10).errors["heartbeat"]


@pytest.mark.parametrize("start", [b"HTTP/1.1 200 OK\r\nX-Slow: ", b"HTTP/1.1 200 OK\r\n\r\n"], ids=["head", "body"])
def test_a_server_that_trickles_cannot_outlast_the_time_out(monkeypatch, start):
    monkeypatch.setattr(_http, "TIMEOUT_S", 0.5)
    stop = threading.Event()
    with socket.create_server(("127.0.0.1", 0)) as server:

        def trickle():
            with contextlib.suppress(OSError), server.accept()[0] as connection:
                connection.sendall(start)
                while not stop.wait(0.02):
                    connection.sendall(b"x")

        threading.Thread(target=trickle, daemon=True).start()
        with pytest.raises(PulseError, match=r"within 0\.5 s"):
            _http.Server.at(f"http://127.0.0.1:{server.getsockname()[1]}").send("GET", "/")
        stop.set()


@pytest.mark.heavy
def test_a_real_ntfy_shows_a_long_report_as_text(lab, program):
    with socket.create_server(("127.0.0.1", 0)) as holder:
        address = f"127.0.0.1:{holder.getsockname()[1]}"
    lab.settings = {"webhook": f"http://{address}/home", "webhook_format": "ntfy"}
    lab.resources = [Resource(id=f"pool{n}", kind="storage", disk=99, detail="é" * 200) for n in range(30)]
    with subprocess.Popen([program("ntfy"), "serve", "--listen-http", address]) as server:
        try:
            deadline = time.monotonic() + 30
            while lab.run().errors and time.monotonic() < deadline:
                time.sleep(0.2)
            shown = httpx.get(f"http://{address}/home/json?poll=1", trust_env=False).json()
        finally:
            server.kill()
    assert (shown["title"], shown["priority"], "attachment" in shown) == ("Pulse patrol", 5, False)
    assert shown["message"].startswith("critical: pool0: Storage is almost full")
