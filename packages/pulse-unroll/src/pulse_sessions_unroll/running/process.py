"""Runs a trace as the program that it is. Nothing outside this folder does."""

import contextlib
import hashlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from types import FrameType

import attrs
import click
import psutil
from pulse_sessions import PulseError
from pulse_sessions.text import quote

MAX_OUTPUT_BYTES = 256 << 20
_POLL_S = 0.02
# An allow-list, since a variable that holds a secret can have any name.
_DRY_VARIABLES = ("PATH", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "TMPDIR", "TEMP", "TMP", "SYSTEMROOT", "LD_LIBRARY_PATH")
# Makes the process a child subreaper (option 36), which outlasts exec: a daemon that it starts stays its descendant.
_ADOPT_ORPHANS = """
import os, sys
try:
    import ctypes
    ctypes.CDLL(None).prctl(36, *map(ctypes.c_ulong, (1, 0, 0, 0)))
finally:
    os.execv(sys.argv[1], sys.argv[1:])
"""
_LAUNCHER = (sys.executable, "-I", "-S", "-c", _ADOPT_ORPHANS) if sys.platform == "linux" else ()

timeout_option = click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    default=300,
    show_default=True,
    metavar="SECONDS",
    help="End a run, and all that it started, after this long.",
)
python_option = click.option(
    "--python", metavar="PROGRAM", help="The interpreter to run traces with. Default: Pulse's."
)


@attrs.frozen
class Run:
    returncode: int | None
    """None after a time-out."""
    stdout: str
    stderr: str
    seconds: float

    @property
    def failure(self) -> str | None:
        if self.returncode is None:
            return f"ended after {self.seconds:.1f} s"
        last_line = quote(self.stderr.rstrip().rpartition("\n")[2])
        return f"exit {self.returncode}: {last_line}".removesuffix(": ") if self.returncode else None


@attrs.frozen
class Runner:
    python: str
    timeout: float
    live: bool
    scratch: Path
    cancelled: threading.Event = attrs.field(factory=threading.Event)

    def run(self, trace: Path) -> Run:
        # -P keeps the trace's neighbours from standing in for the modules that it imports.
        command = [*_LAUNCHER, self.python, "-B", "-P", str(trace.absolute()), *(["--live"] if self.live else [])]
        home = self._home_of(trace)
        started = time.monotonic()
        # Files, not pipes: a child that outlives the trace would hold a pipe open.
        with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
            try:
                process = subprocess.Popen(
                    command,
                    stdin=subprocess.DEVNULL,
                    stdout=stdout,
                    stderr=stderr,
                    cwd=None if self.live else home,
                    env=self._environment(home),
                    start_new_session=True,
                )
            except OSError as error:
                raise PulseError(f"cannot start {self.python}: {error.strerror or error}") from None
            try:
                while process.poll() is None and time.monotonic() - started < self.timeout:
                    if self.cancelled.wait(_POLL_S):
                        break
                returncode = process.returncode
            finally:
                _end_tree(process)
            texts = []
            for file in (stdout, stderr):
                file.seek(max(0, file.seek(0, os.SEEK_END) - MAX_OUTPUT_BYTES))
                texts.append(file.read(MAX_OUTPUT_BYTES).decode("utf-8", "replace"))
        return Run(returncode, texts[0], texts[1], time.monotonic() - started)

    def _home_of(self, trace: Path) -> Path:
        """A folder for one trace, so that traces cannot affect each other. Repeated runs of it share the folder."""
        home = self.scratch / hashlib.sha256(os.fsencode(trace)).hexdigest()[:16]
        home.mkdir(exist_ok=True)
        return home

    def _environment(self, home: Path) -> dict[str, str]:
        variables = dict(os.environ)
        if not self.live:
            # An empty home folder, since Hermes keeps its keys in the real one.
            variables = {name: os.environ[name] for name in _DRY_VARIABLES if name in os.environ}
            variables |= dict.fromkeys(("HOME", "USERPROFILE"), str(home))
        # A cached emoji loads as two lone surrogates, which cannot be printed otherwise.
        return variables | {"PYTHONIOENCODING": "utf-8:backslashreplace", "PYTHONUNBUFFERED": "1"}


@contextlib.contextmanager
def runner(python: str | None, timeout: float, *, live: bool = False) -> Iterator[Runner]:
    """Being terminated or hung up on unwinds like Ctrl-C in this block, so that no trace is left running."""
    if not (program := shutil.which(python) if python else sys.executable):
        raise PulseError(f"no program is named {python}")
    endings = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]
    previous = {each: signal.signal(each, _unwind) for each in endings if signal.getsignal(each) != signal.SIG_IGN}
    try:
        with tempfile.TemporaryDirectory(prefix="pulse-", ignore_cleanup_errors=True) as scratch:
            yield Runner(str(Path(program).absolute()), timeout, live, Path(scratch))
    finally:
        for each, handler in previous.items():
            signal.signal(each, handler)


def _unwind(number: int, _: FrameType | None) -> None:
    raise SystemExit(128 + number)


def _end_tree(process: "subprocess.Popen[bytes]") -> None:
    """The group holds children whose parent is gone; the descendants include those that left the group."""
    descendants = []
    if process.returncode is None:
        with contextlib.suppress(psutil.Error):
            descendants = psutil.Process(process.pid).children(recursive=True)
    if sys.platform != "win32":
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    for descendant in descendants:
        with contextlib.suppress(psutil.Error):
            descendant.kill()
    process.wait()
