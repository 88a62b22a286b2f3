"""`pulse bundle`."""

import tempfile
from pathlib import Path

import attrs
import click
from pulse_sessions import Analysis, Engine, PulseError, resolve
from pulse_sessions.cli import app, json_option, print_json
from pulse_sessions.loading import Source
from pulse_sessions.storage import write_atomic
from pulse_sessions.text import decode_text, printable

from pulse_sessions_unroll.artifacts import manifest
from pulse_sessions_unroll.artifacts.redaction import Receipt, redact_source
from pulse_sessions_unroll.reading.conversation import open_conversation, unusable
from pulse_sessions_unroll.reading.syntax import MAX_BYTES


@click.command()
@click.argument("trace", type=click.Path(path_type=Path))
@click.option("--out", type=click.Path(path_type=Path), default=".", help="Where to put the artifact. Default: here.")
@json_option
def bundle(trace: Path, out: Path, as_json: bool) -> None:
    """Package an unroll trace with its score, for others to check.

    Writes NAME.artifact/ with the trace, its sidecar, and a manifest with hashes and a redaction receipt. Credentials
    are replaced in the copy. The trace is read, never run.
    """
    source = Source(trace)
    open_conversation(source)
    if source.skipped:
        raise PulseError(f"{trace} is damaged, so its score would leave out: {'; '.join(source.skipped)}")
    if not manifest.is_plain_name(f"{source.stem}.py"):
        raise PulseError(f"{trace} has a name that cannot be used on every system; rename it first")
    text, receipt = redact_source(decode_text(source.content(MAX_BYTES)))
    artifact = out / f"{source.stem}.artifact"
    try:
        out.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=out, prefix=".pulse-", suffix=".tmp") as staging:
            folder = Path(staging, artifact.name)
            analysis = _fill(folder, f"{source.stem}.py", text.encode(), receipt)
            _publish(folder, artifact)
    except OSError as error:
        raise unusable(artifact, error) from None
    if as_json:
        print_json({"artifact": str(artifact), "score": analysis.score, "redaction_receipt": attrs.asdict(receipt)})
    else:
        click.echo(printable(f"Wrote {artifact}"))
        click.echo(f"Score: {'too short to score' if analysis.score is None else analysis.score}")
        click.echo(f"Credentials replaced: {_listed(receipt.replaced)}")
        click.echo(f"Found and left in: {_listed(receipt.remaining)}")


def _fill(folder: Path, name: str, trace: bytes, receipt: Receipt) -> Analysis:
    write_atomic(folder / name, trace)
    # The copy is what gets scored, since it is all that the reader will have.
    copy = Source(folder / name)
    session = open_conversation(copy).session
    if copy.skipped:
        raise PulseError("its credentials cannot be replaced without breaking it; remove them from the trace first")
    analysis = app().engine().analyse(attrs.evolve(session, path=name))
    app().report_failures(analysis.engine.failed)
    resolve(app().registry.sinks["sidecar"].write)([analysis], str(folder))
    sidecar = (folder / manifest.sidecar_name(name)).read_bytes()
    default_engine = Engine(app().registry).fingerprint
    write_atomic(folder / manifest.NAME, manifest.write(name, trace, sidecar, attrs.asdict(receipt), default_engine))
    return analysis


def _publish(folder: Path, artifact: Path) -> None:
    if not artifact.exists():
        folder.rename(artifact)
        return
    for file in folder.iterdir():
        if not (artifact / file.name).is_file() or (artifact / file.name).read_bytes() != file.read_bytes():
            raise PulseError(f"{artifact} exists and differs; remove it, or choose another --out")


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{kind} ({count})" for kind, count in sorted(counts.items())) or "none"
