"""A real watcher's processor use when idle, then its memory and wakes in a burst of 10,000 files."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as folder:
        wake, options = [sys.executable, "-m", "pulse_sessions", "wake"], {"env": {**os.environ, "PULSE_HOME": home}}
        subprocess.run([*wake, "init", "m", "--watch", folder, "--extension", ".pdf"], check=True, **options)
        watcher = psutil.Popen([*wake, "run"], stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)
        try:
            watcher.stderr.readline()
            print(f"idle: {watcher.cpu_percent(10):.1f}% of a core")
            before = watcher.memory_info().rss
            for number in range(10_000):
                Path(folder, f"{number}.pdf").write_text("x")
            while watcher.cpu_percent(3) > 2:
                time.sleep(0.1)
            print(f"burst: {before >> 20} MiB before, {watcher.memory_info().rss >> 20} MiB after")
        finally:
            watcher.terminate()
        print(f"wakes: {len(watcher.communicate()[0].splitlines())}")
