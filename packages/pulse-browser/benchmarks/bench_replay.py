"""Times a six-click route with one 300 ms step: Pulse's replay against its peers, in interleaved rounds.

Each driver has its own warm Chromium. Loading the page is not timed, and the page itself judges each run.
"""

import argparse
import asyncio
import contextlib
import json
import os
import platform
import re
import statistics
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path

import rig
from mcp import Client, StdioServerParameters

Run = Callable[[], Awaitable[tuple[int, int]]]
"""Performs the route, and gives the number of calls that an agent makes and the bytes that it gets back."""

BUTTONS = ["Start", "Choose plan", "Check stock", "Add details", "Review", "Finish"]
PAGE = """<!doctype html><meta charset=utf-8><title>Order</title><nav>LINKS</nav><main></main><script>
const [names, main] = [BUTTONS, document.querySelector("main")];
window.pressed = [];
function show(step) {
  main.innerHTML = step == 6 ? "<h1 id=b6>Complete</h1>"
    : `<h1>Step ${step + 1}</h1><button id=b${step} onclick="press(${step})">${names[step]}</button>`;
}
function press(step) {
  pressed.push(step);
  if (step != 2) return show(step + 1);
  main.innerHTML = "<p>Loading</p>";
  setTimeout(show, 300, 3);
}
show(0);
</script>""".replace("BUTTONS", json.dumps(BUTTONS)).replace(
    "LINKS", " ".join(f'<a href="/section/{n}">Section {n}</a>' for n in range(1, 28))
)
CENTRE_WHEN_SHOWN = """new Promise((resolve) => {
  const look = () => {
    const box = document.getElementById("b%d")?.getBoundingClientRect();
    if (box) { observer.disconnect(); resolve({x: box.x + box.width / 2, y: box.y + box.height / 2}); }
  };
  const observer = new MutationObserver(look);
  observer.observe(document, {subtree: true, childList: true});
  look();
})"""


@contextlib.asynccontextmanager
async def pulse(tab: rig.Tab) -> AsyncIterator[Run]:
    async with rig.pulse_server(tab) as server:
        start = (await server("observe"))["screen_id"]
        for name in BUTTONS:
            await server.step("click", f"button {name}")

        async def run() -> tuple[int, int]:
            result = await server("replay", start=start, target="Complete", authorized_effects=["write"])
            assert result["completed"], result
            return 1, server.bytes_returned

        yield run


@contextlib.asynccontextmanager
async def bare_cdp(tab: rig.Tab) -> AsyncIterator[Run]:
    async def run() -> tuple[int, int]:
        for step in range(6):
            point = await tab.js(CENTRE_WHEN_SHOWN % step)
            for kind in ("mousePressed", "mouseReleased"):
                await tab.cdp("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **point)
        await tab.js(CENTRE_WHEN_SHOWN % 6)
        return 0, 0

    yield run


@contextlib.asynccontextmanager
async def agent_browser(tab: rig.Tab) -> AsyncIterator[Run]:
    machine = {"x86_64": "x64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())
    program = rig.npm_package("agent-browser", "0.41.2") / "bin" / f"agent-browser-{sys.platform}-{machine}"
    program.chmod(0o755)
    steps = [command for n in range(6) for command in (f"click #b{n}", f"wait #b{n + 1}")]
    with rig.scratch() as home:

        async def call(*arguments: str) -> bytes:
            environment = {"HOME": str(home), "XDG_RUNTIME_DIR": str(home), "PATH": os.environ["PATH"]}
            options = ["--cdp", str(tab.port), "--idle-timeout", "3m"]
            process = await asyncio.create_subprocess_exec(
                program, *options, *arguments, stdout=asyncio.subprocess.PIPE, env=environment, cwd=home
            )
            return (await process.communicate())[0]

        async def run() -> tuple[int, int]:
            return 1, len(await call("batch", "--bail", *steps))

        try:
            yield run
        finally:
            await call("close")


@contextlib.asynccontextmanager
async def playwright_script(tab: rig.Tab) -> AsyncIterator[Run]:
    sys.path.append(str(rig.python_package("playwright", "1.66.1")))
    from playwright.async_api import async_playwright

    async with async_playwright() as playwright:
        page = (await playwright.chromium.connect_over_cdp(f"http://127.0.0.1:{tab.port}")).contexts[0].pages[0]

        async def run() -> tuple[int, int]:
            for name in BUTTONS:
                await page.get_by_role("button", name=name).click()
            await page.get_by_role("heading", name="Complete").wait_for()
            return 0, 0

        yield run


@contextlib.asynccontextmanager
async def playwright_mcp(tab: rig.Tab) -> AsyncIterator[Run]:
    script = rig.npm_package("@playwright/mcp", "0.0.86") / "cli.js"
    arguments = [str(script), "--cdp-endpoint", f"http://127.0.0.1:{tab.port}"]
    with rig.scratch() as home:
        parameters = StdioServerParameters(command="node", args=arguments, cwd=home, env={"HOME": str(home)})
        async with Client(parameters) as client:

            async def call(tool: str, **given: str) -> str:
                """The reply, with the snapshot file that it points to."""
                text = (await client.call_tool(tool, given)).content[0].text
                return text + "".join(Path(home, name).read_text() for name in re.findall(r"\(([^()]+\.yml)\)", text))

            async def run() -> tuple[int, int]:
                replies = [await call("browser_snapshot")]
                for name in BUTTONS:
                    while not (found := re.search(rf'button "{name}".*?\[ref=(\w+)', replies[-1])):
                        assert len(replies) < 50, replies[-1]
                        replies.append(await call("browser_snapshot"))
                    replies.append(await call("browser_click", target=found[1]))
                return len(replies), len("".join(replies).encode())

            yield run


# Each driver, and the least that its time may be as a multiple of Pulse's.
DRIVERS = {
    "Pulse replay over MCP": (pulse, 1.0),
    "Bare CDP script": (bare_cdp, 1 / 1.5),
    "agent-browser batch": (agent_browser, 1.0),
    "Playwright script": (playwright_script, 2.0),
    "Playwright MCP, default": (playwright_mcp, 6.0),
}


async def main(rounds: int) -> bool:
    times: dict[str, list[float]] = {name: [] for name in DRIVERS}
    traffic = {}
    async with contextlib.AsyncExitStack() as stack:
        folder = stack.enter_context(rig.scratch())
        (folder / "index.html").write_text(PAGE)
        url = stack.enter_context(rig.static_site(folder))
        drivers = []
        for name, (driver, _) in DRIVERS.items():
            tab = await stack.enter_async_context(rig.browser())
            await tab.open(url)
            drivers.append((name, tab, await stack.enter_async_context(driver(tab))))
        for turn in range(rounds + 1):
            for name, tab, run in drivers[turn % len(drivers) :] + drivers[: turn % len(drivers)]:
                await tab.open(url)
                await asyncio.sleep(0.3)  # Lets the load's own work finish.
                started = time.perf_counter()
                traffic[name] = await run()
                if turn:  # The first round warms up.
                    times[name].append(time.perf_counter() - started)
                assert await tab.js("pressed.join('')") == "012345", f"{name} did not finish the route"
    ours = next(iter(times.values()))
    met = traffic["Pulse replay over MCP"][1] <= 2000
    print("| Driver | Median ms | Time ÷ Pulse's | Goal | Calls | Bytes returned |\n|---|--:|--:|--:|--:|--:|")
    for name, (_, goal) in DRIVERS.items():
        ratio = statistics.median(theirs / own for theirs, own in zip(times[name], ours, strict=True))
        met &= ratio >= goal
        calls, size = (number or "" for number in traffic[name])
        print(
            f"| {name} | {statistics.median(times[name]) * 1000:.0f} | {ratio:.2f} | ≥ {goal:.2f} | {calls} | {size} |"
        )
    print("Every goal is met." if met else "A goal is missed.")
    return met


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=11)
    sys.exit(not asyncio.run(main(parser.parse_args().rounds)))
