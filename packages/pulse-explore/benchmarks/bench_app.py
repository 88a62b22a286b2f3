"""The app and the report on a large made-up history, in Chromium: `nox -s bench -- app [--sessions N]`.

Each time is a median, from the action to the first frame that shows its result. With `--screenshots docs` it takes the
docs' pictures of the demo instead.
"""

import argparse
import contextlib
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from playwright.sync_api import sync_playwright
from pulse_sessions_explore.demo import scenes
from pulse_sessions_explore.demo.history import write_history

FLAGS = "--disable-gpu --disable-quic --disable-background-networking --disable-component-update --disable-sync"
PULSE = (sys.executable, "-m", "pulse_sessions")
LONG_SESSIONS = 3
SEARCHES = {
    "search": "receipt migration overloaded cart floats",
    "search, words of every session": "total the line sum",
}
VISIT = """async ([address, selector]) => {
  const frame = () => new Promise(requestAnimationFrame);
  for (const old of document.querySelectorAll(selector)) old.remove();
  const start = performance.now();
  location.hash = address;
  while (!document.querySelector(selector)) await frame();
  await frame();
  return performance.now() - start;
}"""
SCROLL = """async () => {
  const gaps = [];
  for (let last = await new Promise(requestAnimationFrame); gaps.length < 400; ) {
    scrollBy(0, 120);
    const now = await new Promise(requestAnimationFrame);
    gaps.push(now - last);
    last = now;
  }
  return gaps;
}"""
FETCH = """async () => {
  const [start, headers] = [performance.now(), { authorization: `Bearer ${localStorage.token}` }];
  await (await fetch("/api/sessions", { method: "POST", headers, body: '{"after": -1}' })).json();
  return performance.now() - start;
}"""


def write_long_session(folder, name):
    """5,000 messages of about 1,500 characters on average, as in real sessions. No two outputs are the same."""
    chance, messages = random.Random(name), []
    source = Path(argparse.__file__).read_text("utf-8") + Path(subprocess.__file__).read_text("utf-8")
    while len(messages) < 5000:
        messages += scenes.user(f"Now mend part {len(messages)}") + scenes.diagnosis("invoice")
        for _ in range(8):
            start = chance.randrange(len(source) - 8000)
            messages += scenes.shell(f"tail -c +{start} lib.py", source[start : start + chance.randrange(200, 8000)])
        messages += scenes.edit("invoice", len(messages)) + scenes.run_tests("invoice") + scenes.summary("invoice")
    (folder / f"{name}.json").write_text(json.dumps({"id": name, "project": f"/{name}", "messages": messages[:5000]}))


@contextlib.contextmanager
def opened(*arguments):
    """A page on the app, once its first scan has ended, and the server."""
    command = [*PULSE, *arguments, "--port", "0", "--no-open"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server, sync_playwright() as playwright:
        try:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS.split())
            page = browser.new_page(viewport={"width": 1320, "height": 1040}, timezone_id="UTC")
            page.set_default_timeout(0)
            page.goto(server.stdout.readline().strip())
            page.wait_for_selector("#total")
            page.wait_for_selector("#status:empty", state="attached")
            yield page, server
        finally:
            server.terminate()


def measure(page, server, scan_s):
    devtools = page.context.new_cdp_session(page)
    devtools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def processor_ms():
        """Of the page's main thread and of the server. Other work on the machine disturbs this far less."""
        metrics = {each["name"]: each["value"] for each in devtools.send("Performance.getMetrics")["metrics"]}
        return 1000 * (metrics["ThreadTime"] + sum(psutil.Process(server.pid).cpu_times()[:2]))

    def show(name, runs):
        taken, used = map(statistics.median, zip(*runs, strict=True))
        print(f"{name:32}{taken:6.0f} ms, {taken / 1000 / scan_s:5.2f} times a repeat scan; processor {used:4.0f} ms")

    def run(script, *arguments):
        before = processor_ms()
        return page.evaluate(script, *arguments), processor_ms() - before

    def visits(selector, *addresses):
        return [run(VISIT, [address, selector]) for address in addresses]

    show("fetch all sessions", [run(FETCH) for _ in range(5)])
    show("list", visits("#list", *(f"#/sessions?sort={order}" for order in ("score", "cost", "oldest", "best", ""))))
    show("overview", visits("#verdict", *(f"#/?days={days}" for days in range(90, 95))))
    visits(".hit", "#/search?q=ledger")
    page.wait_for_selector("#indexing:empty", state="attached")
    for name, words in SEARCHES.items():
        show(name, visits(".hit", *(f"#/search?q={word}" for word in words.split())))
    openings, gaps = [], []
    for number in range(LONG_SESSIONS):
        visits("#list", f"#/sessions?project=long-{number}")
        openings += visits(".row", page.get_attribute("#list a", "href"))
        gaps += page.evaluate(SCROLL)
    show("open 5,000 messages", openings)
    slowest = statistics.quantiles(gaps, n=20)[-1]
    print(f"scrolling it: a frame takes {statistics.median(gaps):.0f} ms, and 95% take at most {slowest:.0f} ms")


def seconds(*arguments):
    start = time.perf_counter()
    subprocess.run([*PULSE, *arguments], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def take_screenshots(folder):
    with opened("demo", "--ui") as (page, _):
        page.screenshot(path=folder / "app.png")
        page.evaluate(VISIT, ["#/sessions?signal=unverified_claim", "#list"])
        page.click("#list a")
        page.locator(".call:has(.changes) summary").first.click()
        page.mouse.move(0, 0)
        page.evaluate("scrollTo(0, 0)")
        page.wait_for_timeout(500)
        page.screenshot(path=folder / "reader.png")
        page.set_viewport_size({"width": 1320, "height": 700})
        for view, selector in (("spend", "#spend"), ("commits", "#receipts"), ("advice", "#after")):
            page.evaluate(VISIT, [f"#/{view}", selector])
            page.screenshot(path=folder / f"{view}.png")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=10_000)
    parser.add_argument("--screenshots", type=Path)
    options = parser.parse_args()
    if options.screenshots:
        take_screenshots(options.screenshots)
        return
    with tempfile.TemporaryDirectory() as home:
        os.environ["PULSE_HOME"] = home
        history, report = write_history(Path(home, "history"), options.sessions), Path(home, "report.html")
        for number in range(LONG_SESSIONS):
            write_long_session(history, f"long-{number}")
        seconds("scan", history)
        scan_s, report_s = seconds("scan", history), seconds("report", history, "-o", report)
        print(f"repeat scan {scan_s:.2f} s; report {report_s / scan_s:.1f} times, {report.stat().st_size / 1e6:.1f} MB")
        with opened("ui", history) as (page, server):
            measure(page, server, scan_s)


if __name__ == "__main__":
    main()
