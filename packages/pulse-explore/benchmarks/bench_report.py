"""`pulse report` and `pulse advise` on made-up sessions, as ratios to a repeat `pulse scan`, and the page in Chromium.

With `--screenshot docs/report.png` it also takes the README's picture.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from made_up import PRICES, write_history
from playwright.sync_api import sync_playwright

FLAGS = "--disable-gpu --disable-quic --disable-background-networking --disable-component-update --disable-sync"
# Each ends with a forced layout, so that the time covers more than the script.
ACTIONS = {
    "search": "search.value = n % 2 ? '' : 'refund'; search.dispatchEvent(new Event('input'))",
    "sort by title": "document.querySelector('th.title button').click()",
    "open a session": "document.querySelector('#list tbody tr').click()",
}


def seconds(folder, *arguments):
    environment = os.environ | {"PULSE_HOME": str(folder / "home")}
    start = time.perf_counter()
    command = [sys.executable, "-m", "pulse_sessions", *arguments]
    subprocess.run(command, cwd=folder, env=environment, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def measure_page(report, screenshot):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS.split())
        page = browser.new_page(viewport={"width": 1360, "height": 1150}, device_scale_factor=1.5, timezone_id="UTC")
        page.goto(report.as_uri())
        loaded = page.evaluate("performance.getEntriesByType('navigation')[0].domContentLoadedEventEnd")
        print(f"{'page: load':24}{loaded:7.0f} ms")
        if screenshot:
            page.screenshot(path=screenshot)
        for name, code in ACTIONS.items():
            timed = (
                f"n => {{ const t = performance.now(); {code}; document.body.offsetTop; return performance.now() - t }}"
            )
            print(f"{'page: ' + name:24}{statistics.median(page.evaluate(timed, n) for n in range(6)):7.0f} ms")
        browser.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=10_000)
    parser.add_argument("--screenshot", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_history(folder / "history", options.sessions)
        (folder / "pulse.toml").write_text(PRICES)
        runs = {"first scan": "scan", "repeat scan": "scan", "report": "report"}
        runs |= {"first advise": "advise", "repeat advise": "advise"}
        times = {run: seconds(folder, command, "history") for run, command in runs.items()}
        for run, taken in times.items():
            print(f"{run:24}{taken:7.2f} s {taken / times['repeat scan']:6.1f} times a repeat scan")
        report = folder / "pulse-report.html"
        print(f"{'page: size':24}{report.stat().st_size / 1e6:7.1f} MB")
        measure_page(report, options.screenshot)


if __name__ == "__main__":
    main()
