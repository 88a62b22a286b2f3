import json
import subprocess
import sys
import threading
import time

import pytest
from pulse_sessions_wake._store.database import open_store
from pulse_sessions_wake.api import Watcher, load_fingerprint


@pytest.fixture
def until():
    """Waits for a condition, and returns its value."""

    def wait(condition):
        deadline = time.monotonic() + 60
        while not (value := condition()):
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.02)
        return value

    return wait


@pytest.fixture
def inbox(home):
    (home / "in").mkdir()
    return home / "in"


@pytest.fixture
def fingerprint(home, inbox):
    """Writes a module that watches the inbox and wakes on everything. `script` is its agent, in Python."""

    def write(name="m", *, script=None, agent=None, files=None, **keys):
        command = {"command": [sys.executable, "-S", "-c", script]} if script else {}
        module = {
            "module_id": name,
            "question_template": "See {location}",
            "default_threshold": 0,
            "cooldown_seconds": 0,
            "filesystem": {"watch_directories": ["in"], "relevant_extensions": [".pdf"], "settle_seconds": 0.1}
            | (files or {}),
            "agent": command | (agent or {}),
        }
        (file := home / f"{name}.json").write_text(json.dumps(module | keys))
        return file

    return write


@pytest.fixture
def watch():
    """Starts a watcher in this process. Its questions gather in `asked`, and `finish()` ends it."""
    watchers = []

    def start(*files, callback=lambda question: None):
        asked = []
        watcher = Watcher(map(load_fingerprint, files), lambda question: asked.append(question) or callback(question))
        thread = threading.Thread(target=watcher.run)
        watcher.asked, watcher.finish = asked, lambda: watcher.stop() or thread.join()
        watchers.append(watcher)
        thread.start()
        assert watcher.wait_until_watching(60)
        return watcher

    yield start
    for watcher in watchers:
        watcher.finish()


@pytest.fixture
def run(home, until):
    """Starts `pulse wake run`, and waits until a module is watching. `said()` is its stderr so far."""
    processes = []

    def start(*files):
        log = home / f"stderr-{len(processes)}"
        command = [sys.executable, "-m", "pulse_sessions", "wake", "run", *(f"--module={file}" for file in files)]
        with log.open("w") as stream:
            process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=stream, text=True)
        processes.append(process)
        process.said = log.read_text
        until(lambda: ": watching" in process.said() or process.poll() is not None)
        return process

    yield start
    for process in processes:
        process.kill()
        process.wait()
        process.stdout.close()


@pytest.fixture
def rows():
    def read():
        with open_store() as store:
            return [dict(row) for row in store.db.execute("SELECT * FROM events ORDER BY id")]

    return read


@pytest.fixture
def decided(rows, until):
    """Waits for the latest decision on a location, and for the agent if it woke."""

    def wait(ending):
        def finished():
            row = next((row for row in reversed(rows()) if row["location"].endswith(ending)), None)
            return row if row and (row["outcome"] or not (row["woke"] or row["reason"] == "queued")) else None

        return until(finished)

    return wait


@pytest.fixture
def wake():
    """Runs a `pulse wake` command that must succeed, and returns its JSON."""

    def call(*arguments):
        command = [sys.executable, "-m", "pulse_sessions", "wake", *map(str, arguments), "--json"]
        return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)

    return call
