"""`pulse replay`."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import attrs
import click
from pulse_sessions import PulseError
from pulse_sessions.cli import console, json_option, notice, print_json
from pulse_sessions.loading import Source
from pulse_sessions.text import printable, quote, redact

from pulse_sessions_unroll.reading.conversation import unusable
from pulse_sessions_unroll.reading.detect import sniff
from pulse_sessions_unroll.reading.trace import NoTimeline, read_trace
from pulse_sessions_unroll.running.process import Runner, python_option, runner, timeout_option

_KEPT_OUTPUT = 2000
_STYLES = {"PASS": "green", "FAIL": "red", "TIMEOUT": "yellow"}


@attrs.frozen
class Replay:
    trace: str
    ok: bool
    returncode: int | None
    timed_out: bool
    output: str
    """Its end, redacted."""
    seconds: float
    reason: str | None

    @property
    def verdict(self) -> str:
        return "PASS" if self.ok else "TIMEOUT" if self.timed_out else "FAIL"


@click.command()
@click.option(
    "--corpus", type=click.Path(path_type=Path), default="corpus", show_default=True, help="Folder of traces."
)
@click.option("--live", is_flag=True, help="Make real model calls, with your environment and keys. This costs money.")
@timeout_option
@click.option("--jobs", type=click.IntRange(1), default=4, show_default=True, help="Traces to run at once.")
@python_option
@json_option
def replay(corpus: Path, live: bool, timeout: float, jobs: int, python: str | None, as_json: bool) -> None:
    """Run every unroll trace in a folder, and say which fail.

    This RUNS the traces. Each is a Python program that can do whatever you can, so replay only those you trust.
    Without --live, they answer from their cache and are given no API keys. Exits 1 unless all pass.
    """
    traces = _traces_in(corpus)
    with runner(python, timeout, live=live) as running, ThreadPoolExecutor(jobs) as pool:
        try:
            replays = list(pool.map(lambda trace: _replay(running, trace), traces))
        finally:
            running.cancelled.set()
            pool.shutdown(cancel_futures=True)
    if as_json:
        print_json([attrs.asdict(each) for each in replays])
    else:
        _show(replays)
    click.get_current_context().exit(int(not all(each.ok for each in replays)))


def _traces_in(corpus: Path) -> list[Path]:
    traces = []
    try:
        for path in sorted(corpus.iterdir()):
            if path.suffix == ".py" and path.is_file():
                if _may_be_a_trace(path):
                    traces.append(path)
                else:
                    notice(f"{path} is not an unroll trace, and was not run")
    except OSError as error:
        raise unusable(corpus, error) from None
    if not traces:
        raise PulseError(f"{corpus} holds no unroll traces")
    return traces


def _may_be_a_trace(path: Path) -> bool:
    """An unreadable file fails in its own row, rather than going unnoticed or stopping the rest."""
    source = Source(path)
    try:
        # Its first bytes are not enough: a program that only quotes a trace must not be run.
        return sniff(source.head) and bool(read_trace(source))
    except NoTimeline:
        return False
    except (OSError, PulseError):
        return True


def _replay(running: Runner, trace: Path) -> Replay:
    run = running.run(trace)
    # Redacted with a margin before it is cut, since half a secret is no longer recognised.
    output = redact(printable((run.stdout + run.stderr)[-10 * _KEPT_OUTPUT :]))[-_KEPT_OUTPUT:]
    timed_out = run.returncode is None
    return Replay(
        str(trace), run.returncode == 0, run.returncode, timed_out, output, round(run.seconds, 2), run.failure
    )


def _show(replays: list[Replay]) -> None:
    out, names = console(), [quote(Path(each.trace).name) for each in replays]
    width = max(map(len, names))
    for each, name in zip(replays, names, strict=True):
        out.print(f"{each.verdict:<8}", style=_STYLES[each.verdict], end="")
        out.print(f"{name:<{width}} {each.seconds:6.1f} s  {each.reason or ''}".rstrip(), soft_wrap=True)
    counts = Counter(each.verdict for each in replays)
    out.print(f"\n{counts['PASS']} passed, {counts['FAIL']} failed, {counts['TIMEOUT']} timed out")
