"""A real Chromium, a site on loopback, and the server behind the MCP SDK's client."""

import contextlib
import itertools
import json
import os
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from pulse_sessions_browser.chromium.cdp import fetch_json
from pulse_sessions_browser.chromium.launch import launch
from websockets.sync.client import connect

BOTH = ["write", "irreversible"]
PAGES = Path(__file__).parent / "data" / "pages"
NUMBERS = itertools.count(1)


class ToolError(Exception):
    pass


class Server:
    def __init__(self, portal, client, state):
        self.portal, self.client, self.state = portal, client, state

    def raw(self, tool, **arguments):
        return self.portal.call(self.client.call_tool, f"pulse_{tool}", arguments)

    def __call__(self, tool, **arguments):
        result = self.raw(tool, **arguments)
        if result.is_error:
            raise ToolError(result.content[0].text)
        return json.loads(result.content[0].text)

    def error(self, tool, **arguments):
        result = self.raw(tool, **arguments)
        assert result.is_error, result.content[0].text
        return result.content[0].text


@contextlib.contextmanager
def serving(state, **environment):
    parameters = StdioServerParameters(
        command=sys.executable,
        args=["-m", "pulse_sessions", "mcp"],
        env={"PULSE_STATE_DIR": str(state), "PULSE_HOME": str(state / "home"), **environment},
    )
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(parameters)) as client:
        yield Server(portal, client, state)


@pytest.fixture(scope="session")
def start_server():
    return serving


@pytest.fixture(scope="session")
def uploads(tmp_path_factory):
    return tmp_path_factory.mktemp("uploads")


@pytest.fixture(scope="session")
def server(tmp_path_factory, site, uploads):
    environment = {
        "PULSE_BROWSER_IDLE_TIMEOUT": "1",
        "PULSE_BROWSER_UPLOAD_DIR": str(uploads),
        "PULSE_SECRET_SHOP": "tulip-Orbit-58",
        "PULSE_SECRET_SHOP_ORIGIN": site.url,
        "PULSE_SECRET_UNBOUND": "maple-Comet-31",
    }
    with serving(tmp_path_factory.mktemp("state"), **environment) as running:
        yield running


class Site(ThreadingHTTPServer):
    def __init__(self):
        self.pages = {}
        super().__init__(("127.0.0.1", 0), Pages)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.other_site = f"http://localhost:{self.server_port}"

    def handle_error(self, request, client_address):
        """Browsers hang up whenever they like."""


class Pages(BaseHTTPRequestHandler):
    def do_GET(self):
        page = self.server.pages.get(urlsplit(self.path).path, "")
        body = f"<!doctype html><meta charset=utf-8>{page() if callable(page) else page}".encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.send_header("Cache-Control", "no-store")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="session")
def site():
    with Site() as running:
        threading.Thread(target=running.serve_forever, daemon=True).start()
        yield running
        running.shutdown()


class Chromium:
    """The test's own line to the browser, which sets pages up and judges them."""

    def __init__(self, process, port, socket):
        self.process, self.port, self.socket = process, port, socket

    def call(self, method, session=None, **params):
        number = next(NUMBERS)
        message = {"id": number, "method": method, "params": params} | ({"sessionId": session} if session else {})
        self.socket.send(json.dumps(message))
        while (reply := json.loads(self.socket.recv(60))).get("id") != number:
            pass
        return reply.get("result", {})

    def tabs(self):
        return [info["targetId"] for info in self.call("Target.getTargets")["targetInfos"] if info["type"] == "page"]


@contextlib.contextmanager
def browsing(program, folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(folder))
        process, port = launch(folder / "profile", program=os.fspath(program("chromium")))
    try:
        address = fetch_json(port, "/json/version")["webSocketDebuggerUrl"]
        with connect(address, max_size=None, max_queue=None, proxy=None, ping_interval=None) as socket:
            yield Chromium(process, port, socket)
    finally:
        process.terminate()
        process.wait()


@pytest.fixture(scope="session")
def chromium(program, tmp_path_factory):
    with browsing(program, tmp_path_factory.mktemp("chromium")) as running:
        yield running


class Page:
    """One tab with a map of its own. Methods named after tools keep track of the current screen."""

    def __init__(self, server, site, chromium):
        self.server, self.site, self.chromium = server, site, chromium
        self.app_id = f"app{next(NUMBERS)}"
        self.url = f"{site.url}/{self.app_id}"
        self.target = chromium.call("Target.createTarget", url="about:blank")["targetId"]
        self.session = chromium.call("Target.attachToTarget", targetId=self.target, flatten=True)["sessionId"]
        self.where = {"app_id": self.app_id, "port": chromium.port}
        self.screen = None

    def show(self, html=None, suffix=""):
        if html is not None:
            self.site.pages[f"/{self.app_id}"] = html
        self.js("window.old = true")
        self.cdp("Page.navigate", url=self.url + suffix)
        self.until("!window.old && document.readyState == 'complete'")

    def cdp(self, method, **params):
        return self.chromium.call(method, self.session, **params)

    def js(self, expression):
        return self.cdp("Runtime.evaluate", expression=expression, returnByValue=True).get("result", {}).get("value")

    def until(self, expression):
        deadline = time.monotonic() + 60
        while not self.js(expression):
            assert time.monotonic() < deadline, expression
            time.sleep(0.01)

    def resize(self, width, height):
        self.cdp("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)

    def tool(self, name, **arguments):
        result = self.server(f"browser_{name}", **self.where, **arguments)
        self.screen = result.get("to_screen") or result["screen_id"]
        return result

    def observe(self, html=None):
        if html is not None:
            self.show(html)
        return self.tool("observe", compact=True)["screen_id"]

    def sample(self, name):
        """Shows and observes a page from data/pages."""
        return self.observe((PAGES / f"{name}.html").read_text("utf-8"))

    def text(self, label):
        """The arguments that name a block of text."""
        found = next(anchor["id"] for anchor in self.anchors() if anchor["label"] == label)
        return {"expected_screen": self.screen, "anchor_id": found}

    def anchors(self):
        return self.server("map_get", app_id=self.app_id, screen_id=self.screen)["screen"]["anchors"]

    def labels(self):
        return [anchor["label"] for anchor in self.anchors()]

    def on(self, label, nth=0):
        found = [anchor["id"] for anchor in self.anchors() if anchor["label"] == label and anchor["actionable"]]
        assert found, self.labels()
        return {"expected_screen": self.screen, "anchor_id": found[nth], "authorized_effects": BOTH}

    def click(self, label, nth=0, **arguments):
        return self.tool("click", **self.on(label, nth) | arguments)

    def fill(self, label, value, **arguments):
        return self.tool("fill", **self.on(label), value=value, **arguments)

    def key(self, key):
        return self.tool("key", expected_screen=self.screen, key=key, authorized_effects=BOTH)

    def replay(self, start, target, **arguments):
        return self.tool("replay", **{"start": start, "target": target, "authorized_effects": BOTH} | arguments)

    def go(self, target, **inputs):
        """Replays from whichever screen shows."""
        return self.tool("replay", target=target, inputs=inputs, authorized_effects=BOTH, compact=True)

    def error(self, name, **arguments):
        return self.server.error(f"browser_{name}", **self.where, **arguments)

    def stored(self):
        return (self.server.state / "maps" / f"{self.app_id}.json").read_text()


@pytest.fixture
def page(server, site, chromium):
    before = chromium.tabs()
    opened = Page(server, site, chromium)
    opened.show("")
    yield opened
    server.raw("browser_observe", app_id="idle", port=chromium.port, target_url="about:blank", compact=True)
    for target in set(chromium.tabs()) - set(before):
        chromium.call("Target.closeTarget", targetId=target)


@pytest.fixture
def page_in_own_browser(server, site, program, tmp_path):
    with browsing(program, tmp_path) as running:
        yield Page(server, site, running)


@pytest.fixture
def wizard():
    """Three steps with one label. The second loads slowly, and `clicks` lists what was pressed."""
    return """<title>Setup</title><h1>Step 1</h1><main><button onclick="next()">Next</button></main>
    <script>clicks = []; step = 1; addEventListener("click", (event) => clicks.push(event.target.innerText));
    function next() {
      const [h1, main] = [document.querySelector("h1"), document.querySelector("main")];
      const show = () => {
        h1.innerText = `Step ${++step}`; main.hidden = false; if (step == 4) main.innerHTML = "<p>Done</p>";
      };
      if (step == 2) { main.hidden = true; setTimeout(show, 300); } else show();
    }</script>"""
