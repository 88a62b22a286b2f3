"""A real watcher's processor use when idle, then its peak memory and its wakes in bursts of files."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import psutil

BURSTS = (10_000, 30_000)
IDLE_S = 10
WAKE = [sys.executable, "-m", "pulse_sessions", "wake"]


def fill(folder: str, count: int) -> None:
    for number in range(count):
        Path(folder, f"{number}.pdf").write_text("x")


def peak_memory(watcher: psutil.Process, writer: threading.Thread) -> int:
    """Samples until the files are written and the watcher has been quiet for longer than they take to settle."""
    peak, busy_at, spent = 0, time.monotonic(), 0.0
    while writer.is_alive() or time.monotonic() - busy_at < 4:
        peak = max(peak, watcher.memory_info().rss)
        if (now := sum(watcher.cpu_times()[:2])) - spent > 0.05:
            busy_at, spent = time.monotonic(), now
        time.sleep(0.02)
    return peak


def measure(count: int, *, with_idle: bool) -> int:
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as folder:
        environment = {**os.environ, "PULSE_HOME": home}
        init = [*WAKE, "init", "m", "--watch", folder, "--extension", ".pdf"]
        subprocess.run(init, check=True, env=environment, stdout=subprocess.DEVNULL)
        with tempfile.TemporaryFile() as questions:
            watcher = psutil.Popen([*WAKE, "run"], stdout=questions, stderr=subprocess.PIPE, env=environment)
            try:
                watcher.stderr.readline()
                if with_idle:
                    print(f"idle: {watcher.cpu_percent(IDLE_S):.1f}% of a core")
                before = watcher.memory_info().rss
                (writer := threading.Thread(target=fill, args=(folder, count))).start()
                peak = peak_memory(watcher, writer)
            finally:
                watcher.terminate()
                watcher.communicate()
            questions.seek(0)
            wakes = len(questions.readlines())
    print(f"{count:,} files: {before / 2**20:.1f} MiB before, {peak / 2**20:.1f} MiB at the peak, {wakes} wakes")
    return peak


if __name__ == "__main__":
    small, large = (measure(count, with_idle=count == BURSTS[0]) for count in BURSTS)
    print(f"{BURSTS[1] // BURSTS[0]} times the files take {large / small:.2f} times the memory")
