"""`pulse experiment`."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import attrs
import click
from pulse_sessions import __version__
from pulse_sessions.cli import app, filter_options, json_option, notice, print_json
from pulse_sessions.scanning import Filters
from pulse_sessions.text import counted, quote

from pulse_sessions_lab import documents
from pulse_sessions_lab.corpus.reader import Member, read_members
from pulse_sessions_lab.display import figure, say, shown_path
from pulse_sessions_lab.options import PATH, corpus_option
from pulse_sessions_lab.stats.summary import summarise


@click.command()
@corpus_option
@click.option("--out", type=PATH, required=True, help="The folder for manifest.json and records.json.")
@click.option("--variable", required=True, help="What this run varies, such as model=m2.")
@click.option("--seed", type=int, help="The seed that the sessions were run with.")
@json_option
@filter_options
def experiment(
    corpus: tuple[Path, ...], out: Path, variable: str, seed: int | None, as_json: bool, filters: Filters
) -> None:
    """Pin a run for a reviewer: its variable, seed, Pulse version, engine fingerprint, file hashes and scores."""
    members = read_members(corpus, filters, finished=True)
    engine = app().engine()
    manifest = {
        "format_version": documents.VERSION,
        "variable": quote(variable, 1000),
        "seed": seed,
        "timestamp": documents.now(),
        "pulse_version": __version__,
        "engine_fingerprint": engine.fingerprint,
        "detectors": {
            name: {"version": detector.version, "penalty": detector.penalty, "thresholds": dict(detector.thresholds)}
            for name, detector in engine.detectors.items()
        },
        "filters": {name: value for name, value in attrs.asdict(filters).items() if value not in (None, (), [])},
        "traces": [{"path": shown_path(file), "sha256": documents.sha256_of(file)} for file in _files(members)],
    }
    scores = summarise(member.analysis.score for member in members)
    records = {"records": list(map(_record, members)), "baseline": attrs.asdict(scores)}
    # The manifest goes last, so that one is never there without its records.
    contents: dict[Path, dict[str, Any]] = {out / "records.json": records, out / "manifest.json": manifest}
    for path in contents:
        documents.existing_document(path)
    if kept := [str(copy) for path in contents if (copy := documents.set_aside(path))]:
        notice(f"the earlier experiment is kept as {' and '.join(kept)}")
    for path, content in contents.items():
        documents.write_document(path, content)
    if as_json:
        print_json(manifest)
    else:
        say(f"Pinned {variable}: {counted(len(members), 'session')}, mean score {figure(scores.mean)}.")
        say(f"Engine {engine.fingerprint}; manifest.json and records.json are in {out}.")


def _files(members: Iterable[Member]) -> Iterator[Path]:
    for file in sorted({member.file for member in members}):
        yield file
        # A live database keeps its latest sessions in the write-ahead log.
        if (log := Path(f"{file}-wal")).is_file() and log.stat().st_size:
            yield log


def _record(member: Member) -> dict[str, Any]:
    analysis = member.analysis
    return {
        "session_id": quote(analysis.session_id),
        "path": shown_path(member.file),
        "model": analysis.model,
        "task_type": analysis.task_type,
        "score": analysis.score,
        "penalty": analysis.penalty,
        "cost_usd": member.cost_usd,
        "signals": sorted({signal.name for signal in analysis.signals}),
        "engine_fingerprint": member.engine,
    }
