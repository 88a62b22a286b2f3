"""Runs a module's command, and tells whether the agent acted."""

import contextlib
import glob
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from pulse_sessions import PulseError, load

from pulse_sessions_wake._model.events import ScopedQuestion
from pulse_sessions_wake._model.fingerprint import Agent
from pulse_sessions_wake._waking.arguments import fill_command, has_placeholder

_ASK_FOR_VERDICT = "\n\nEnd your reply with a line that says ACTED if you did something about it, or IDLE if not."


def run_agent(agent: Agent, asked: ScopedQuestion, stop: threading.Event) -> tuple[str, bool | None]:
    """What happened, and the label if there is one."""
    question = asked.question + _ASK_FOR_VERDICT * (agent.label == "reply")
    started = time.time()
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as reply:
        given.write(b"" if has_placeholder(agent.command) else f"{question}\n".encode())
        given.seek(0)
        command = fill_command(agent.command, question, asked.triggering_events[-1].location)
        environment = {**os.environ, "PULSE_WAKE_QUESTION": question}
        process = subprocess.Popen(
            command, stdin=given, stdout=reply, cwd=agent.directory, env=environment, start_new_session=True
        )
        while process.poll() is None:
            if stop.wait(0.05) or time.time() - started > agent.timeout_seconds:
                if sys.platform != "win32":
                    with contextlib.suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)
                process.kill()
                process.wait()
                return "was stopped" if stop.is_set() else f"timed out after {agent.timeout_seconds:g} s", None
        reply.seek(max(0, reply.seek(0, os.SEEK_END) - 65536))
        lines = [line.strip(" *`.\t").upper() for line in reply.read().decode(errors="replace").splitlines()]
    code, label = process.returncode, None
    if agent.label == "exit":
        label = True if code in agent.acted_exit_codes else False if code in agent.idle_exit_codes else None
    elif code == 0 and agent.label == "reply":
        label = next((line == "ACTED" for line in reversed(lines) if line in ("ACTED", "IDLE")), None)
    elif code == 0 and agent.label == "session":
        label = _acted_in_session(agent.session or "", asked.question, started)
    return f"exited with {code}", label


def _acted_in_session(pattern: str, question: str, started: float) -> bool | None:
    for file in map(Path, glob.iglob(pattern, recursive=True)):  # noqa: PTH207
        with contextlib.suppress(PulseError, OSError):
            if max(each.stat().st_mtime for each in file.parent.glob(f"{glob.escape(file.name)}*")) < started - 1:
                continue
            for session in sorted(load(file), key=lambda each: -(each.started_at or 0)):
                asked = [
                    at for at, each in enumerate(session.messages) if each.role == "user" and question in each.text
                ]
                if asked:
                    calls = [call for message in session.messages[asked[-1] :] for call in message.calls]
                    return any(call.kind in ("edit", "shell", "delegate", "other") for call in calls)
    return None
