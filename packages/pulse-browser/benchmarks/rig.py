"""What the browser benchmarks share: installed peers and apps, a site, browsers and MCP clients."""

import asyncio
import contextlib
import functools
import json
import os
import socket
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import AsyncIterator, Iterator
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters
from pulse_sessions_browser.chromium.cdp import Connection, ProtocolError
from pulse_sessions_browser.chromium.launch import launch

TOOLS = Path(os.environ.get("PULSE_TEST_TOOLS") or Path.home() / ".cache" / "pulse-test-tools") / "browser-bench"
BOTH = ["write", "irreversible"]


def npm_package(name: str, version: str) -> Path:
    folder = TOOLS / f"{name.replace('/', '-')}-{version}"
    package = folder / "node_modules" / name
    if not package.exists():
        folder.mkdir(parents=True, exist_ok=True)
        flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--silent"]
        subprocess.run(["npm", "install", "--prefix", folder, *flags, f"{name}@{version}"], check=True)
    return package


def python_package(name: str, version: str, *flags: str) -> Path:
    """A folder for PYTHONPATH."""
    folder = TOOLS / f"{name}-{version}-{sys.implementation.cache_tag}"
    if not (folder / name).exists():
        install = ["uv", "pip", "install", "-q", "--python", sys.executable, "--target", str(folder)]
        subprocess.run([*install, *flags, f"{name}=={version}"], check=True)
    return folder


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        yield Path(folder)


class _Files(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass

    def end_headers(self) -> None:
        # The apps may load nothing from anywhere else.
        self.send_header("Content-Security-Policy", "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'")
        super().end_headers()


@contextlib.contextmanager
def static_site(folder: Path) -> Iterator[str]:
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(_Files, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@contextlib.contextmanager
def server(folder: Path, *command: str | Path, **environment: str) -> Iterator[str]:
    """Runs an app on a free port, which replaces `{port}` in its command."""
    port = int(environment.get("PORT") or free_port())
    arguments = [str(argument).format(port=port) for argument in command]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(arguments, cwd=folder, env=os.environ | environment, **quiet) as process:
        try:
            while process.poll() is None:
                with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def query(database: Path, statement: str, *values: object) -> list[tuple[Any, ...]]:
    with contextlib.closing(sqlite3.connect(database)) as connection, connection:
        return connection.execute(statement, values).fetchall()


class Tab:
    """The benchmark's own line to a browser, which resets pages and reads their state."""

    def __init__(self, connection: Connection, session: str) -> None:
        self.port = connection.port
        self._connection, self._session = connection, session

    async def cdp(self, method: str, **params: Any) -> dict[str, Any]:
        return await self._connection.call(method, self._session, **params)

    async def js(self, expression: str) -> Any:
        reply = await self.cdp("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        return reply["result"].get("value")

    async def until(self, expression: str) -> None:
        async with asyncio.timeout(60):
            while True:
                with contextlib.suppress(ProtocolError):
                    if await self.js(expression):
                        return
                await asyncio.sleep(0.01)

    async def open(self, url: str) -> None:
        await self.js("window.left = true")
        await self.cdp("Page.navigate", url=url)
        await self.until("!window.left && document.readyState == 'complete'")


@contextlib.asynccontextmanager
async def browser() -> AsyncIterator[Tab]:
    with scratch() as profile:
        process, port = launch(profile)
        try:
            connection = await Connection.open(port)
            targets = (await connection.call("Target.getTargets"))["targetInfos"]
            target = next(info["targetId"] for info in targets if info["type"] == "page")
            attached = await connection.call("Target.attachToTarget", targetId=target, flatten=True)
            yield Tab(connection, attached["sessionId"])
            await connection.close()
        finally:
            process.terminate()
            process.wait()


class Pulse:
    """`pulse mcp` behind the SDK's client, used as an agent would."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self.screen: dict[str, Any] = {}
        self.bytes_returned = 0
        self.app_id = "browser"

    async def __call__(self, tool: str, **arguments: Any) -> dict[str, Any]:
        result = await self._client.call_tool(
            f"pulse_browser_{tool}", {"compact": True, "app_id": self.app_id, **arguments}
        )
        text = result.content[0].text
        if result.is_error:
            raise RuntimeError(text)
        self.bytes_returned, self.screen = len(text.encode()), json.loads(text)
        return self.screen

    async def step(self, tool: str, control: str = "", nth: int = 0, **arguments: Any) -> str:
        """Acts on the control whose compact line starts with `control` (`$` is its end). Gives the next screen's id."""
        if control:
            lines = [line.split(" ", 1) for line in self.screen["anchors"]]
            found = [anchor_id for anchor_id, rest in lines if f"{rest}$".startswith(control)]
            if not found:
                raise RuntimeError(f"no '{control}' in {self.screen}")
            arguments["anchor_id"] = found[nth]
        expected = self.screen["screen_id"]
        return (await self(tool, expected_screen=expected, authorized_effects=BOTH, **arguments))["screen_id"]


@contextlib.asynccontextmanager
async def pulse_server(tab: Tab, **environment: str) -> AsyncIterator[Pulse]:
    with scratch() as home:
        environment |= {"PULSE_HOME": str(home), "PULSE_CDP_PORT": str(tab.port)}
        parameters = StdioServerParameters(
            command=sys.executable, args=["-m", "pulse_sessions", "mcp"], env=environment
        )
        async with Client(parameters) as client:
            yield Pulse(client)
