"""`pulse corpus`."""

import os
import time
from pathlib import Path

import attrs
import click
from pulse_sessions import PulseError
from pulse_sessions.cli import filter_options, json_option, notice, print_json
from pulse_sessions.scanning import Filters
from pulse_sessions.text import counted, quote

from pulse_sessions_lab.corpus import weekly as week
from pulse_sessions_lab.corpus.gym import build_gym
from pulse_sessions_lab.corpus.reader import mixed_engines, read_corpus
from pulse_sessions_lab.corpus.snapshot_commands import export, list_snapshots, select
from pulse_sessions_lab.display import figure, print_table, say, shown_path
from pulse_sessions_lab.options import PATH, refuse_harness_folder

_WEEK_S = 7 * 86400


def _unroll_traces() -> list[Path]:
    """hermes-pulse's default. No loader discovers it, since each trace repeats a session of Hermes's database."""
    folder = Path(os.environ.get("HERMES_HOME") or "~/.hermes").expanduser() / "traces" / "unrolled"
    return [folder] if folder.is_dir() else []


_traces_option = click.option(
    "--traces",
    type=PATH,
    multiple=True,
    default=_unroll_traces,
    help="Where the sessions are.  [default: ~/.hermes/traces/unrolled if it exists, else every harness's folders]",
)


@click.group(commands=[export, list_snapshots, select])
def corpus() -> None:
    """Keep a gym of the worst sessions, or snapshots to calibrate on."""


@corpus.command()
@_traces_option
@click.option("--out", type=PATH, default="corpus", show_default=True, help="The gym. May be the same as --traces.")
@click.option("--keep", type=click.IntRange(1), default=10, show_default=True, help="How many of the worst to keep.")
@json_option
@filter_options
def build(traces: tuple[Path, ...], out: Path, keep: int, as_json: bool, filters: Filters) -> None:
    """Keep the worst sessions in a folder, each with a fresh sidecar."""
    refuse_harness_folder(out)
    members = build_gym(traces, out, keep, filters)
    if len(members) > keep:
        notice(f"{out} holds more than {keep}: what may exist nowhere else is never removed")
    if as_json:
        listed = [
            {"session_id": quote(m.analysis.session_id), "score": m.analysis.score, "path": shown_path(m.file)}
            for m in members
        ]
        print_json({"out": str(out), "sessions": listed})
        return
    rows = ((figure(m.analysis.score, "d"), m.file.name, ", ".join(sorted(m.faults))) for m in members)
    print_table((">Score", "File", "Signals"), rows)
    say(f"{counted(len(members), 'session')} in {out}", "bold")


@corpus.command()
@click.option("--corpus", "gym", type=PATH, help="The gym.  [default: corpus, if it exists]")
@_traces_option
@json_option
@filter_options
def weekly(gym: Path | None, traces: tuple[Path, ...], as_json: bool, filters: Filters) -> None:
    """Rescore the gym and the last 7 days' sessions: worst session, total cost and top recurring signal."""
    since, others = filters.since or time.time() - _WEEK_S, attrs.evolve(filters, since=None)
    kept = read_corpus([gym or Path("corpus")], others).members if gym or Path("corpus").exists() else ()
    everything = read_corpus(traces, others).members
    if not kept and not everything:
        raise PulseError("found no session, neither in a gym nor among the traces")
    recent = [member for member in everything if week.last_active(member) >= since]
    seen = {week.identity(member.analysis) for member in recent}
    both = [*recent, *(member for member in kept if week.identity(member.analysis) not in seen)]
    if warning := mixed_engines(both):
        notice(warning)
    if as_json:
        parts = {"week": attrs.asdict(week.digest(recent)), "corpus": attrs.asdict(week.digest(kept))}
        print_json(attrs.asdict(week.digest(both)) | parts | {"since": since})
        return
    week.print_digest(f"Since {time.strftime('%Y-%m-%d', time.localtime(since))}", week.digest(recent))
    if kept:
        say()
        week.print_digest("With the gym", week.digest(both))
