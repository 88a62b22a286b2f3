"""`pulse verify`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import attrs
import click
from pulse_sessions import Engine, PulseError, Session, __version__
from pulse_sessions.cli import app, json_option, print_json
from pulse_sessions.loading import Source, as_mapping, as_name, parse_json
from pulse_sessions.text import quote

from pulse_sessions_unroll.artifacts import manifest as manifests
from pulse_sessions_unroll.artifacts.manifest import Manifest, digest
from pulse_sessions_unroll.reading.conversation import conversation, unusable
from pulse_sessions_unroll.reading.syntax import MAX_BYTES
from pulse_sessions_unroll.reading.trace import read_trace

Verdict = Literal["verified", "intact", "tampered", "different-engine", "unreadable"]
_ORIGINAL_CONSTANTS = {"SESSION_ID", "MODEL", "TIMELINE"}
_MEANINGS: dict[Verdict, str] = {
    "verified": "every check that applies has passed",
    "intact": "the hashes match; its score comes from another engine, so it cannot be reproduced here",
    "tampered": "it was changed after it was bundled",
    "different-engine": "the hashes match, but other settings, a failed detector or hermes-pulse made the score",
    "unreadable": "it cannot be checked",
}


@attrs.define
class Report:
    """What `pulse verify --json` prints."""

    artifact: str
    loads: bool = False
    hash_matches: bool = False
    score_reproduces: bool | None = False
    """None when the artifact pins no score."""
    verdict: Verdict = "unreadable"
    pinned_score: float | None = None
    score: int | None = None
    pinned_engine: str | None = None
    engine: str | None = None
    problems: list[str] = attrs.field(factory=list)
    unchecked: list[str] = attrs.field(factory=list)
    """Files that no hash covers. One that was added could stand in for a module when the trace is run."""


@click.command()
@click.argument("artifact", type=click.Path(path_type=Path))
@click.option(
    "--strict", is_flag=True, help="Also exit 1 for an intact artifact whose score this engine does not give."
)
@json_option
def verify(artifact: Path, strict: bool, as_json: bool) -> None:
    """Check a bundled trace without running it.

    Says whether the trace loads, the hashes match and the score reproduces, and exits 1 if one does not. An artifact
    from another version of Pulse passes as intact when its hashes match. Nothing is executed, and no file outside the
    artifact is read.
    """
    if not artifact.is_dir():
        raise PulseError(f"{artifact} is not a folder; give the NAME.artifact folder that `pulse bundle` wrote")
    report, engine = Report(str(artifact)), app().engine()
    try:
        _check(artifact, engine, report)
    except PulseError as error:
        report.problems.append(str(error))
    report.problems = [quote(problem, 300) for problem in report.problems]
    if as_json:
        print_json(attrs.asdict(report))
    else:
        for check in ("loads", "hash_matches", "score_reproduces"):
            result = getattr(report, check)
            click.echo(f"{check}: {'no score is pinned' if result is None else str(result).lower()}")
        click.echo("\n  ".join([f"\n{report.verdict}: {_MEANINGS[report.verdict]}", *report.problems]))
        if report.verdict == "verified" and report.pinned_engine != report.engine:
            click.echo(f"  its score comes from another engine ({report.pinned_engine}), and this one agrees")
        if report.unchecked:
            click.echo(f"  no hash covers: {', '.join(report.unchecked)}")
    click.get_current_context().exit(int(report.verdict not in (("verified",) if strict else ("verified", "intact"))))


def _check(folder: Path, engine: Engine, report: Report) -> None:
    manifest = manifests.read(_member(folder, manifests.NAME))
    trace = _member(folder, manifest.trace)
    sidecar = _member(folder, manifest.sidecar) if manifest.sidecar else None
    intact = {manifests.NAME: manifest.is_intact, manifest.trace: digest(trace) == manifest.sha256}
    if manifest.sidecar and sidecar is not None and not manifest.is_original:
        intact[manifest.sidecar] = digest(sidecar) == manifest.sidecar_sha256
    report.problems += [f"{name} does not match its hash" for name, matches in intact.items() if not matches]
    report.hash_matches = all(intact.values())
    report.unchecked = sorted(quote(path.name) for path in folder.iterdir() if path.name not in intact)
    if not report.hash_matches:
        report.verdict = "tampered"
    session = _session(folder, manifest)
    report.loads = True
    if sidecar is None:
        report.score_reproduces, is_same_engine = None, False
    else:
        is_same_engine = _rescore(session, _pinned(sidecar), engine, report) and manifest.pulse_version == __version__
    if not report.hash_matches:
        return
    if report.score_reproduces is not False:
        report.verdict = "verified"
    elif is_same_engine:
        report.verdict = "tampered"
    else:
        is_other_code = not manifest.is_original and manifest.default_engine != Engine(engine.registry).fingerprint
        report.verdict = "intact" if is_other_code and report.pinned_engine != report.engine else "different-engine"


def _member(folder: Path, name: str) -> bytes:
    """A regular file directly inside the artifact."""
    path = folder / name
    if not manifests.is_plain_name(name):
        raise PulseError(f"the manifest names {name}, which is not a file inside the artifact")
    try:
        if path.is_symlink():
            raise PulseError(f"{name} is a link, which is not followed")
        if not path.is_file():
            raise PulseError(f"{name} is missing")
        if path.stat().st_size > MAX_BYTES:
            raise PulseError(f"{name} is over the limit of {MAX_BYTES >> 20} MiB")
        return path.read_bytes()
    except OSError as error:
        raise unusable(Path(name), error) from None


def _session(folder: Path, manifest: Manifest) -> Session:
    source = Source(folder / manifest.trace)
    try:
        trace = read_trace(source)
    except (PulseError, OSError) as error:
        raise unusable(Path(manifest.trace), error) from None
    if source.skipped:
        raise PulseError(f"{manifest.trace} is damaged; skipped: {'; '.join(source.skipped)}")
    if manifest.is_original and (missing := _ORIGINAL_CONSTANTS - trace.constants):
        raise PulseError(f"{manifest.trace} does not set {', '.join(sorted(missing))}")
    return conversation(trace).session


def _pinned(sidecar: bytes) -> Mapping[str, Any]:
    try:
        pinned = as_mapping(parse_json(sidecar.removeprefix(b"\xef\xbb\xbf")))
    except ValueError as error:
        raise PulseError(f"the sidecar is not valid JSON: {error}") from None
    score = pinned.get("score", "")
    if score is not None and not (type(score) in (int, float) and 0 <= score <= 100):
        raise PulseError("the sidecar has no score from 0 to 100")
    return pinned


def _rescore(session: Session, pinned: Mapping[str, Any], engine: Engine, report: Report) -> bool:
    """Says whether both scores come from the same detectors, none of which failed."""
    made_by = as_mapping(pinned.get("engine"))
    report.pinned_engine = quote(as_name(made_by.get("fingerprint")) or "hermes-pulse")
    # The reader's own settings must not fail an artifact that was made with the defaults.
    if (default := Engine(engine.registry)).fingerprint == report.pinned_engine:
        engine = default
    analysis = engine.analyse(session)
    app().report_failures(analysis.engine.failed)
    report.pinned_score, report.score, report.engine = pinned["score"], analysis.score, engine.fingerprint
    report.score_reproduces = (pinned["score"], pinned.get("penalty")) == (analysis.score, analysis.penalty)
    if not report.score_reproduces:
        report.problems += [
            f"pinned: score {pinned['score']}, penalty {pinned.get('penalty')}, engine {report.pinned_engine}",
            f"now: score {analysis.score}, penalty {analysis.penalty}, engine {report.engine}",
        ]
    return report.engine == report.pinned_engine and not (analysis.engine.failed or made_by.get("failed"))
