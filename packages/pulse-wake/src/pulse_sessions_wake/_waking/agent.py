"""Runs a module's command or callback, and tells whether the agent acted."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from typing import IO

from pulse_sessions import Registry
from pulse_sessions.text import redact

from pulse_sessions_wake._model.arguments import fill_command, takes_question
from pulse_sessions_wake._model.events import ScopedQuestion
from pulse_sessions_wake._model.fingerprint import Agent
from pulse_sessions_wake._waking.result import Result
from pulse_sessions_wake._waking.transcript import read_transcript

Callback = Callable[[ScopedQuestion], bool | None]
_ASK_FOR_VERDICT = "\n\nEnd your reply with a line that says ACTED if you did something about it, or IDLE if not."
_VERDICT = re.compile(r"\W*+(?:\w++[ *]*+:\W*+)?(ACTED|IDLE)\W*", re.IGNORECASE)
_GRACE_S = 2
_OUTPUT_LINES = 40


class NobodyReading(Exception):
    """The program that read the printed questions has gone."""


def run_command(
    agent: Agent,
    asked: str,
    locations: Sequence[str],
    stop: threading.Event,
    registry: Registry,
    on_start: Callable[[int], None] = lambda _: None,
) -> Result:
    """Runs the command until it ends, times out or `stop` is set. `on_start` is given its process id."""
    question, started = asked + _ASK_FOR_VERDICT * (agent.label == "reply"), time.time()
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as reply, tempfile.TemporaryFile() as errors:
        given.write(b"" if takes_question(agent.command) else f"{question}\n".encode())
        given.seek(0)
        try:
            process = subprocess.Popen(
                fill_command(agent.command, question, *locations),
                stdin=given,
                stdout=reply,
                stderr=errors,
                cwd=agent.directory,
                env={**os.environ, "PULSE_WAKE_QUESTION": question},
                start_new_session=True,
            )
        except OSError as error:
            outcome = f"could not start: {error.filename or agent.command[0]}: {error.strerror}"
            return Result(outcome, touched="", ask_again="not_delivered")
        on_start(process.pid)
        if interruption := _wait(lambda: process.poll() is not None, agent, stop):
            _end(process)
            return interruption
        said, complaints = _last_lines(reply), _last_lines(errors)
    output = _excerpt(said) if agent.show_output else ""
    code = process.returncode
    outcome = f"exited with {code}" if code >= 0 else f"was killed by signal {-code}"
    if code not in ((*agent.acted_exit_codes, *agent.idle_exit_codes) if agent.label == "exit" else (0,)):
        last_words = complaints or ([] if output else said)
        return Result(f"{outcome}: {redact(last_words[-1])[:200]}" if last_words else outcome, output=output)
    found = read_transcript(agent.session, asked, started, registry) if agent.session else None
    acted, touched, mentioned = found or (None, None, "")
    if agent.label == "exit":
        acted = code in agent.acted_exit_codes
    elif agent.label == "reply":
        acted = next((match[1].upper() == "ACTED" for match in map(_VERDICT.fullmatch, said[::-1]) if match), None)
        outcome += ", but said neither ACTED nor IDLE" * (acted is None)
    elif agent.label == "none":
        acted = None
    elif found is None:
        outcome += f", but no session in {agent.session} holds the question and an answer"
    return Result(outcome, acted, touched, output, mentioned=mentioned)


def run_callback(
    agent: Agent, callback: Callback, question: ScopedQuestion, stop: threading.Event, on_start: Callable[[int], None]
) -> Result:
    """Calls back in a thread, whose id `on_start` is given. One that overruns cannot be ended, so it is ignored."""
    results: list[Result] = []

    def call() -> None:
        on_start(threading.get_native_id())
        try:
            acted = callback(question)
        except NobodyReading:
            results.append(Result("is no longer reading", ask_again="interrupted"))
        except BaseException as error:
            results.append(Result(f"failed: {redact(repr(error))[:200]}"))
        else:
            is_label = isinstance(acted, bool) and agent.label != "none"
            results.append(Result("was asked", acted if is_label else None))

    thread = threading.Thread(target=call, daemon=True)
    thread.start()
    thread.join(0.02)
    interruption = _wait(lambda: bool(results), agent, stop)
    if interruption and stop.is_set():  # Perhaps the callback itself stopped the watcher.
        thread.join(_GRACE_S)
    return results[0] if results else interruption or Result("")


def _wait(is_done: Callable[[], bool], agent: Agent, stop: threading.Event) -> Result | None:
    """Waits for the agent. Gives a result only if the wait was cut short."""
    deadline = time.monotonic() + agent.timeout_seconds
    while not is_done():
        if time.monotonic() > deadline:
            return Result(f"timed out after {agent.timeout_seconds:g} s")
        if stop.wait(0.02) and not is_done():
            return Result("was stopped", ask_again="interrupted")
    return None


def _end(process: "subprocess.Popen[bytes]") -> None:
    """Ends the agent and its children. SIGTERM comes before SIGKILL, so that it can save its session."""
    if sys.platform != "win32":
        for number in (signal.SIGTERM, signal.SIGKILL):
            with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                os.killpg(process.pid, number)
                process.wait(_GRACE_S)
    process.kill()
    process.wait()


def _last_lines(output: IO[bytes]) -> list[str]:
    output.seek(max(0, output.seek(0, os.SEEK_END) - 65536))
    text = re.sub(r"\x1b\[[0-9;]*m", "", output.read().decode(errors="replace"))
    return [line.strip()[:1000] for line in text.splitlines() if line.strip()]


def _excerpt(lines: list[str]) -> str:
    more = [f"... and {len(lines) - _OUTPUT_LINES} more lines"] if len(lines) > _OUTPUT_LINES else []
    return redact("\n".join([*lines[:_OUTPUT_LINES], *more]))
