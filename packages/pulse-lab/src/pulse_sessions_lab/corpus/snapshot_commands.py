"""`pulse corpus export`, `list` and `select`."""

import itertools
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import attrs
import click
from pulse_sessions import PulseError, __version__
from pulse_sessions.cli import app, filter_options, json_option, notice, print_json
from pulse_sessions.scanning import Filters
from pulse_sessions.text import counted, quote, redact_session

from pulse_sessions_lab import documents
from pulse_sessions_lab.corpus.reader import Member, read_corpus, read_members, with_sessions
from pulse_sessions_lab.display import print_table, say
from pulse_sessions_lab.options import PATH, refuse_harness_folder
from pulse_sessions_lab.snapshots import selection
from pulse_sessions_lab.snapshots.codec import write_snapshot
from pulse_sessions_lab.snapshots.index import INDEX_NAME, write_index
from pulse_sessions_lab.snapshots.shelf import Snapshot, read_shelf

_COUNT = click.IntRange(0)
_folder_option = click.option("--corpus", type=PATH, default="corpus", show_default=True, help="A folder of snapshots.")


class _SnapshotCommand(click.Command):
    """hermes-pulse's exit codes for these three: 1 for a missing corpus, 2 for any other error."""

    def invoke(self, ctx: click.Context) -> Any:
        if (corpus := ctx.params.get("corpus")) and not corpus.is_dir():
            raise PulseError(f"{corpus}: no such folder; `pulse corpus export` makes one")
        try:
            return super().invoke(ctx)
        except PulseError as error:
            notice(str(error))
            ctx.exit(2)


@click.command(cls=_SnapshotCommand)
@click.argument("paths", nargs=-1, type=PATH)
@click.option("--out", type=PATH, default="corpus", show_default=True, help="The folder for the snapshots.")
@click.option("--db", type=PATH, help="A harness's database; the same as naming it among PATHS.")
@click.option("--limit", type=click.IntRange(1), help="Only the latest N sessions.")
@json_option
@filter_options
def export(
    paths: tuple[Path, ...], out: Path, db: Path | None, limit: int | None, as_json: bool, filters: Filters
) -> None:
    """Store redacted, content-hashed snapshots of the sessions under PATHS, or in every harness's own folders."""
    refuse_harness_folder(out)
    documents.existing_document(out / INDEX_NAME)
    members = read_members((*paths, *filter(None, [db])), filters)
    latest = sorted(members, key=lambda member: -(member.analysis.ended_at or member.analysis.started_at or 0))
    counts = Counter(written=0, unchanged=0, without_transcript=0)
    for member, session in with_sessions(latest[:limit]):
        if session is None:
            counts["without_transcript"] += 1
        else:
            _, is_new = write_snapshot(out, redact_session(session, personal=True), member.analysis.task_type)
            counts["written" if is_new else "unchanged"] += 1
    if counts["without_transcript"] == counts.total():
        raise PulseError("found only exports and sidecars, which hold no conversation")
    write_index(out, map(attrs.asdict, read_shelf(out)))
    if as_json:
        print_json({"out": str(out), **counts})
    else:
        missing = f", {counts['without_transcript']:,} without a transcript" * bool(counts["without_transcript"])
        say(f"Wrote {counted(counts['written'], 'snapshot')} to {out}; {counts['unchanged']:,} unchanged{missing}.")


@click.command("list", cls=_SnapshotCommand)
@_folder_option
@click.option("--all", "everything", is_flag=True, help="Also those that a later snapshot continues.")
@json_option
def list_snapshots(corpus: Path, everything: bool, as_json: bool) -> None:
    """List the snapshots, and check each against its hash."""
    snapshots = [each for each in read_shelf(corpus) if everything or each.state != "superseded"]
    if as_json:
        print_json(list(map(attrs.asdict, snapshots)))
    elif snapshots:
        rows = (
            (
                Path(s.file).stem,
                quote(s.session_id, 16),
                quote(s.model, 16),
                s.task_type,
                f"{s.message_count:,}",
                s.state,
            )
            for s in snapshots
        )
        print_table((">Snapshot", "Session", "Model", "Task", ">Messages", ">State"), rows)
    else:
        notice(f"no snapshot in {corpus}; `pulse corpus export` makes them")
    _refuse_damaged(corpus, snapshots)


@click.command(cls=_SnapshotCommand)
@_folder_option
@click.option("--out", type=PATH, help="A .json file or a folder.  [default: CORPUS/manifests]")
@click.option("--n-core", type=_COUNT, default=50, show_default=True, help="Sessions drawn at random.")
@click.option("--n-enriched", type=_COUNT, default=50, show_default=True, help="Sessions drawn for their signals.")
@click.option("--pair-floor", type=_COUNT, default=10, show_default=True, help="Positives wanted for each pair.")
@click.option("--seed", default=20261022, show_default=True, help="Seeds the draw.")
@click.option("--stats", is_flag=True, help="Show what would be drawn, and write nothing.")
@json_option
@filter_options
def select(
    corpus: Path,
    out: Path | None,
    n_core: int,
    n_enriched: int,
    pair_floor: int,
    seed: int,
    stats: bool,
    as_json: bool,
    filters: Filters,
) -> None:
    """Freeze a stratified sample of the snapshots in a manifest."""
    snapshots = read_shelf(corpus)
    _refuse_damaged(corpus, snapshots)
    pool = list(_candidates(corpus, snapshots, read_corpus([corpus], filters, finished=True).members))
    if not pool:
        raise PulseError(f"no snapshot in {corpus} is long enough to score; `pulse corpus export` makes them")
    strata = selection.draw(pool, n_core, n_enriched, pair_floor, seed)
    path = _new_manifest_path(out or corpus / "manifests")
    manifest = {
        "format_version": documents.VERSION,
        "schema": "pulse-corpus-manifest/v1",
        "created_at": documents.now(),
        "pulse_version": __version__,
        "engine_fingerprint": app().engine().fingerprint,
        "corpus": _relative(corpus, path.parent),
        "seed": seed,
        "n_core": n_core,
        "n_enriched": n_enriched,
        "pair_floor": pair_floor,
        "strata": {name: _described(members) for name, members in {"pool": pool, **strata}.items()},
        "shortfalls": list(_shortfalls(strata, {"core": n_core, "enriched": n_enriched}, pair_floor)),
        "members": [attrs.asdict(each) | {"stratum": name} for name, members in strata.items() for each in members],
    }
    if not stats:
        documents.write_document(path, manifest)
    _show_manifest(manifest, None if stats else path, as_json)


def _refuse_damaged(corpus: Path, snapshots: Sequence[Snapshot]) -> None:
    if damaged := [each.file for each in snapshots if each.state == "damaged"]:
        raise PulseError(
            f"{counted(len(damaged), 'snapshot')} changed after export, such as {corpus / damaged[0]}; "
            "export the session again, or remove the file"
        )


def _candidates(
    corpus: Path, snapshots: Sequence[Snapshot], members: Sequence[Member]
) -> Iterator[selection.Candidate]:
    current = {(corpus / each.file).resolve(): each for each in snapshots if each.state == "current"}
    for member in members:
        if member.analysis.score is not None and (snapshot := current.get(member.file.resolve())):
            task, signals = member.analysis.task_type, tuple(sorted(member.faults))
            yield selection.Candidate(snapshot.file, snapshot.sha256, snapshot.session_id, task, signals)


def _new_manifest_path(out: Path) -> Path:
    if out.suffix == ".json":
        if out.exists():
            raise PulseError(f"{out} exists, and a manifest is never changed; give another name")
        return out
    stem = f"manifest-{datetime.now(UTC):%Y%m%dT%H%M%SZ}"
    paths = (out / f"{stem}{f'-{number}' * (number > 1)}.json" for number in itertools.count(1))
    return next(path for path in paths if not path.exists())


def _relative(folder: Path, start: Path) -> str:
    try:
        return Path(os.path.relpath(folder.resolve(), start.resolve())).as_posix()
    except ValueError:  # On another Windows drive.
        return folder.resolve().as_posix()


def _described(members: Sequence[selection.Candidate]) -> dict[str, Any]:
    tasks = dict(Counter(member.task_type for member in members).most_common())
    return {"n": len(members), "positives": selection.positives(members), "task_types": tasks}


def _shortfalls(
    strata: Mapping[str, Sequence[selection.Candidate]], wanted: Mapping[str, int], floor: int
) -> Iterator[str]:
    for name, members in strata.items():
        if len(members) < wanted[name]:
            yield f"the {name} stratum has {len(members)} of {wanted[name]} sessions"
    for signal, count in selection.positives(strata["enriched"]).items():
        if wanted["enriched"] and count < floor:
            yield f"the enriched stratum has {count} of {floor} sessions with {signal}"


def _show_manifest(manifest: Mapping[str, Any], path: Path | None, as_json: bool) -> None:
    for shortfall in manifest["shortfalls"]:
        notice(shortfall)
    if as_json:
        print_json({**manifest, "path": path and str(path)})
        return
    print_table(
        ("Stratum", ">Sessions", *(f">{name}" for name in selection.PAIRED_SIGNALS), "Tasks"),
        (
            (
                name,
                *map(str, (s["n"], *s["positives"].values())),
                ", ".join(f"{t} {n}" for t, n in s["task_types"].items()),
            )
            for name, s in manifest["strata"].items()
        ),
    )
    if path:
        say(f"Wrote {path}")
