"""`pulse export`."""

from collections.abc import Iterable
from pathlib import Path

import click
from pulse_sessions import PulseError
from pulse_sessions.cli import app, filter_options, json_option, notice, print_json
from pulse_sessions.scanning import Filters
from pulse_sessions.text import counted, quote

from pulse_sessions_lab.corpus.reader import read_members
from pulse_sessions_lab.display import say
from pulse_sessions_lab.options import PATH, corpus_option, refuse_harness_folder
from pulse_sessions_lab.training.conversation import Row
from pulse_sessions_lab.training.layouts import FORMATS, pair_row
from pulse_sessions_lab.training.mining import Mined, mine
from pulse_sessions_lab.training.writing import DATA_FILES, write_export

_REVIEW_CHARACTERS = 600


@click.command()
@corpus_option
@click.option("--out", type=PATH, default="export", show_default=True, help="The folder to write.")
@click.option("--format", type=click.Choice(FORMATS), default="sharegpt", show_default=True, help="The rows' layout.")
@click.option("--min-score", default=90.0, show_default=True, help="The least score of a fine-tuning example.")
@click.option("--review", is_flag=True, help="Print the preference pairs, and write nothing.")
@json_option
@filter_options
def export(
    corpus: tuple[Path, ...], out: Path, format: str, min_score: float, review: bool, as_json: bool, filters: Filters
) -> None:
    """Write redacted fine-tuning examples from good sessions, and preference pairs from corrected ones."""
    if not 0 <= min_score <= 100:
        raise click.BadParameter("it must be from 0 to 100", param_hint="--min-score")
    # An earlier export inside the corpus reads as transcripts.
    own_files = {(out / name).resolve() for name in DATA_FILES}
    members = [
        member
        for member in read_members(corpus, filters, finished=True)
        if member.file.name not in DATA_FILES or member.file.resolve() not in own_files
    ]
    if not any(member.has_transcript for member in members):
        raise PulseError("found no transcript to export from; exports and sidecars hold no conversation")
    mined = mine(members, app().engine(), min_score)
    if review:
        _review(mined, as_json)
        return
    refuse_harness_folder(out)
    manifest = write_export(out, mined, format, min_score)
    if as_json:
        print_json(manifest)
        return
    say(f"Wrote {counted(manifest['kept'], 'example')} and {counted(manifest['pairs'], 'preference pair')} to {out}.")
    for title, counts in (
        ("No example", manifest["dropped_as"]),
        ("Redacted", manifest["redaction_receipt"]["by_kind"]),
    ):
        if counts:
            say(f"{title}: {', '.join(f'{count:,} {what}'.replace('_', ' ') for what, count in counts.items())}.")


def _review(mined: Iterable[Mined], as_json: bool) -> None:
    distinct: dict[tuple[str, ...], Row] = {}
    for each in mined:
        for row in (pair_row("jsonl", pair) for pair in each.pairs):
            distinct.setdefault(tuple(row.values()), {"session_id": quote(each.analysis.session_id), **row})
    rows = list(distinct.values())
    if as_json:
        print_json(rows)
        return
    for number, row in enumerate(rows, 1):
        say(f"Pair {number}, from {row['session_id']}", "bold")
        for key, style in (("prompt", None), ("rejected", "red"), ("correction", None), ("chosen", "green")):
            say(f"{key.title()}: {quote(row[key], _REVIEW_CHARACTERS)}", style, indent=2)
        say()
    notice(f"{counted(len(rows), 'pair')}; nothing was written")
