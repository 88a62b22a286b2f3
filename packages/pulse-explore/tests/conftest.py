"""Sessions written the way they read, and the command line in this process."""

import json
import re
import subprocess
import sys
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright
from pulse_sessions import Detector, Finding, Registry
from pulse_sessions._cli.root import run

FLAGS = "--disable-gpu --disable-quic --disable-background-networking --disable-component-update --disable-sync"
MONDAY_NOON = 1_788_782_400


def _call(name, result, failed=False, **arguments):
    request = {"role": "assistant", "content": "", "tool_calls": [{"name": name, "arguments": arguments}]}
    return [request, {"role": "tool", "content": result, "is_error": failed}]


@pytest.fixture
def says():
    return SimpleNamespace(
        user=lambda text: [{"role": "user", "content": text}],
        agent=lambda text: [{"role": "assistant", "content": text}],
        ran=lambda command, output="done": _call("bash", output, command=command),
        failed=lambda command, output: _call("bash", output, True, command=command),
        call=_call,
    )


@pytest.fixture
def save(home, says):
    """Writes a session into `runs/`. Under the model "priced", `dollars` is what it cost."""
    (home / "pulse.toml").write_text("[prices.priced]\ninput = 1\noutput = 1\n")
    (home / "runs").mkdir()

    def write(name, *parts, day=0, dollars=None, prompt=None, **fields):
        start = MONDAY_NOON + day * 86400
        opening = [*says.user(prompt or f"Add paging to orders.py, ticket {name}"), *says.ran("cat orders.py")]
        messages = [*opening, *says.ran("git status"), *(each for part in parts for each in part)]
        record = {"id": name, "project": "/srv/shop", "started_at": start, "ended_at": start + len(messages)}
        if dollars is not None:
            record |= {"model": "priced", "usage": {"input_tokens": int(dollars * 1e6)}}
        record["messages"] = [each | {"timestamp": start + at} for at, each in enumerate(messages)]
        path = home / "runs" / f"{name}.json"
        path.write_text(json.dumps(record | fields))
        return path

    return write


def _slips(view):
    for reply in view.replies:
        if slip := re.search(r"slip (\d+)", reply.text):
            yield Finding("It slipped", (reply.position,), (reply.text,), strength=int(slip[1]))


def _corrections(view):
    if turns := [prompt for prompt in view.prompts if prompt.text.startswith("No,")]:
        yield Finding("Corrected", tuple(turn.position for turn in turns), tuple(turn.text for turn in turns))


DETECTORS = {
    name: Detector(name=name, detect=detect, target="agent", penalty=penalty, summary="", advice="", max_strength=100)
    for name, detect, penalty in (("slip", _slips, 1), ("user_correction", _corrections, 20))
}


@pytest.fixture
def cli(capsys):
    """Runs a command line in this process, with the installed detectors."""

    def invoke(*arguments):
        code = run([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        parsed = json.loads(out) if out and "--json" in arguments else None
        return SimpleNamespace(code=code, out=out, err=err, json=parsed)

    return invoke


@pytest.fixture
def scripted(cli, monkeypatch):
    """As `cli`, where a reply that says "slip 12" costs 12 points and a prompt that starts "No," costs 20."""
    monkeypatch.setattr(Registry, "detectors", property(lambda _: DETECTORS))
    return cli


@pytest.fixture(scope="module")
def browser(program):
    chromium = program("chromium")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS.split())


@pytest.fixture
def tab(browser):
    """Opens an address. Any error, policy violation or request to another place fails the test."""
    contexts, faults = [], []

    def open_tab(address, **options):
        contexts.append(context := browser.new_context(timezone_id="UTC", locale="en-GB", **options))
        context.set_default_timeout(60_000)
        own = address.partition("?")[0].partition("#")[0]
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("console", lambda message: faults.append(message.text))
        context.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        page = context.new_page()
        page.goto(address)
        return page

    yield open_tab
    seen = list(faults)
    for context in contexts:
        context.close()
    assert seen == []


@pytest.fixture
def hostile():
    """Text that would do harm as HTML, as Markdown or in a template."""
    return (
        "</script><img src=x onerror=window.hit=1><script>window.hit=1</script><!--<script>$data ${1}\u2028\u202e\ud800"
        " [run](javascript:window.hit=1) ![pixel](http://127.0.0.1:9/x.png) <iframe src=x> &#x202e;"
    )


@pytest.fixture
def serve():
    """Starts the app and gives its address. It must stop cleanly, without a traceback."""
    servers = []

    def start(*arguments):
        command = [sys.executable, "-m", "pulse_sessions", *(arguments or ("ui", "runs")), "--port", "0", "--no-open"]
        servers.append(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True))
        return servers[-1].stdout.readline().strip()

    yield start
    for server in servers:
        server.terminate()
        assert "Traceback" not in server.communicate(timeout=60)[1]


@pytest.fixture
def app(serve, tab):
    """Starts the app and opens a view. `tab` comes last, so that pages close before the server stops."""
    return lambda at="", *arguments, **device: tab(serve(*arguments) + at, **device)
