import contextlib
import http.server
import math
import socket
import threading
import time

import pytest
from pulse_sessions_wake._watching import endpoints, sources


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            status, body = server.answer
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(body)
            server.paths.append(self.path)

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.answer, server.paths, server.url = (200, b"one"), [], f"http://127.0.0.1:{server.server_port}/page"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


def network(url):
    return {"watch_endpoints": [url], "poll_seconds": 0.05}


def polled(site, until):
    count = len(site.paths)
    until(lambda: len(site.paths) >= count + 3)


def test_an_endpoint_wakes_only_when_its_content_changes(fingerprint, watch, site, until, decided):
    watcher = watch(fingerprint(network=network(site.url)))
    polled(site, until)
    site.answer = 200, b"two"
    decided("/page")
    polled(site, until)
    (question,) = watcher.asked
    features = question.triggering_events[-1].features
    assert question.question == f"See {site.url}"
    assert features["content_hash"] != features["previous_hash"]


@pytest.mark.parametrize(("status", "told"), [(503, "it answered 503"), (302, "it redirects to /elsewhere")])
def test_an_outage_is_reported_once_and_is_no_change(fingerprint, run, site, until, rows, status, told):
    process = run(fingerprint(network=network(site.url)))
    polled(site, until)
    site.answer = status, b"sorry"
    until(lambda: told in process.said())
    polled(site, until)
    site.answer = 200, b"one"
    until(lambda: "is back" in process.said())
    assert (process.said().count(told), rows(), set(site.paths)) == (1, [], {"/page"})


@pytest.mark.usefixtures("site")
def test_a_dead_endpoint_is_named_while_files_still_wake(fingerprint, watch, inbox, decided, until, wake):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}/"
        watch(fingerprint(network=network(url)))
        (problem,) = until(lambda: wake("status")["modules"][0]["problems"])
        (inbox / "a.pdf").touch()
        assert decided("a.pdf")["woke"]
    assert problem.startswith(f"cannot read {url}, still trying")


def test_a_change_while_stopped_is_seen_and_no_password_is_stored(fingerprint, watch, site, until, decided, home):
    url = site.url.replace("//", "//me:Zq8hT3kLp0vW@") + "?token=Xk29fLq8Zr7TbW41mNp0"
    file = fingerprint(network=network(url))
    watcher = watch(file)
    polled(site, until)
    (home / "in" / "a").touch()
    decided("a")
    watcher.finish()
    site.answer = 200, b"two"
    watcher = watch(file)
    (question,) = until(lambda: watcher.asked)
    watcher.finish()
    stored = b"".join(each.read_bytes() for each in home.rglob("wake.db*")) + question.question.encode()
    assert b"/page" in stored
    assert b"Zq8hT3kLp0vW" not in stored
    assert b"Xk29fLq8Zr7TbW41mNp0" not in stored


def test_a_file_in_a_namespace_is_a_memory_event(fingerprint, watch, home, decided):
    for name in ("homework", "other"):
        (home / "store" / "mem" / name).mkdir(parents=True)
    watcher = watch(fingerprint(memory={"watch_namespaces": ["/mem/homework/"], "memory_directory": "store"}))
    for name in ("other", "homework"):
        (home / "store" / "mem" / name / "due.md").write_text("Friday")
    decided("due.md")
    (event,) = [question.triggering_events[-1] for question in watcher.asked]
    assert event.source == "memory"
    assert event.features == {"namespace": "/mem/homework/", "key": "due", "value_length": 6}


def test_the_python_call_reports_declared_namespaces_and_sizes_of_change(fingerprint, watch, rows, until):
    watcher = watch(fingerprint(memory={"watch_namespaces": ["/mem/homework/"]}))
    watcher.remember("/mem/homework2", "due", "x")
    watcher.remember("/mem/homework", "due", "private")
    until(lambda: rows() and rows()[0]["outcome"])
    watcher.remember("mem/homework/", "due", "private" * 4)
    watcher.remember("/mem/homework/", "due", "private" * 4)
    until(lambda: len(watcher.asked) == 3)
    assert watcher.asked[0].question == "See /mem/homework/due"
    assert [each.triggering_events[-1].magnitude for each in watcher.asked] == [0.5, 0.5, 0.75]
    assert "private" not in str(rows())


def test_a_tick_wakes_a_clock_module_once_an_interval_even_across_a_restart(fingerprint, watch, decided, monkeypatch):
    monkeypatch.setattr(sources, "TICK_S", 0.01)
    clock = fingerprint("clock", filesystem={"settle_seconds": 0.01}, time={"typical_interval_hours": 1})
    first = watch(clock)
    assert decided("tick")["reason"] == "schedule"
    first.finish()
    second = watch(clock, fingerprint(time={"typical_interval_hours": 1}))
    time.sleep(0.3)
    assert (len(first.asked), second.asked) == (1, [])
    tick = first.asked[0].triggering_events[-1]
    local = time.localtime(tick.timestamp)
    hour = math.atan2(tick.features["hour_sin"], tick.features["hour_cos"]) % math.tau / math.tau * 24
    assert hour == pytest.approx(local.tm_hour + local.tm_min / 60)


@pytest.mark.usefixtures("site")
@pytest.mark.parametrize("start", [b"HTTP/1.1 200 OK\r\nX-Slow: ", b"HTTP/1.1 200 OK\r\n\r\n"], ids=["head", "body"])
def test_a_server_that_trickles_cannot_outlast_the_time_out(monkeypatch, until, start):
    monkeypatch.setattr(endpoints, "TIMEOUT_S", 0.5)
    stop = threading.Event()
    with socket.create_server(("127.0.0.1", 0)) as server:

        def trickle():
            with contextlib.suppress(OSError), server.accept()[0] as connection:
                connection.sendall(start)
                while not stop.wait(0.02):
                    connection.sendall(b"x")

        endpoint = endpoints.Endpoint(f"http://127.0.0.1:{server.getsockname()[1]}/", None)
        threading.Thread(target=trickle, daemon=True).start()
        threading.Thread(target=endpoint.poll, args=(60, stop, print), daemon=True).start()
        try:
            assert "took over 0.5 s" in until(lambda: endpoint.problem)
        finally:
            stop.set()
