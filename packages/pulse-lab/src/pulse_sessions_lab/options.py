"""Options that the lab's commands share."""

from pathlib import Path

import click
from pulse_sessions import PulseError
from pulse_sessions.cli import app
from pulse_sessions.storage import harness_folder_of

PATH = click.Path(path_type=Path, readable=False)

corpus_option = click.option(
    "--corpus",
    type=PATH,
    multiple=True,
    default=["corpus"],
    show_default=True,
    help="A folder or file of transcripts, exports or sidecars. May be repeated.",
)
corpus_or_history_option = click.option(
    "--corpus",
    type=PATH,
    multiple=True,
    default=lambda: ["corpus"] if Path("corpus").exists() else [],
    show_default="./corpus if it exists, else your history",
    help="A folder or file of transcripts, exports or sidecars. May be repeated.",
)
seed_option = click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="Seeds the bootstrap.")


def refuse_harness_folder(out: Path) -> None:
    """Raises if `out` lies among a harness's own files, which Pulse only reads."""
    if place := harness_folder_of(out, app().registry):
        raise PulseError(f"Pulse does not write among a harness's own files ({place}); choose another --out")
