"""`pulse commits`."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import click
from pulse_sessions.cli import app, console, json_option, notice, print_json, scanned
from pulse_sessions.text import short_id

from pulse_sessions_explore.commits import git, markdown
from pulse_sessions_explore.commits.joining import Joined, join, receipts_of
from pulse_sessions_explore.commits.wording import explain, traced

_STYLES = {"passed": "green", "failed": "red", "stale": "yellow", "none": "yellow", "unknown": "dim"}
_INDENT = 18


@click.command()
@click.argument("revisions", metavar="[RANGE]", required=False)
@click.option(
    "--sessions",
    "paths",
    metavar="PATH",
    multiple=True,
    type=click.Path(path_type=Path, readable=False),
    help="Look in these transcripts instead of your history.",
)
@click.option("--markdown", "as_markdown", is_flag=True, help="Print a summary for a pull request.")
@click.option("--prompts", is_flag=True, help="With --markdown, quote what you typed.")
@json_option
def commits(revisions: str | None, paths: tuple[Path, ...], as_markdown: bool, prompts: bool, as_json: bool) -> None:
    """Show which session made each commit of this repository, and what had been checked by then.

    RANGE is as for `git log`, such as main..HEAD. By default it is this branch's own commits, or else the latest 20.
    The repository is only read.
    """
    if as_markdown and as_json:
        raise click.UsageError("Choose one of --markdown and --json.")
    if prompts and not as_markdown:
        raise click.UsageError("--prompts needs --markdown.")
    checkouts = git.checkouts()
    shown_range, logged = git.log(revisions)
    with scanned(paths) as scan:
        receipts = receipts_of(analysis for analysis in scan.analyses() if analysis.commits)
        if scan.exported and any("no_text" in analysis.details for analysis in scan.analyses()):
            notice("exports without text list no commits, so theirs cannot be traced")
    if any(problem.fatal for problem in scan.problems):
        raise click.exceptions.Exit(1)
    joined = join(logged, receipts, checkouts)
    if as_json:
        print_json({"range": shown_range, "commits": [each.as_json() for each in joined]})
    elif not joined:
        notice(f"no commit in {shown_range}")
    elif as_markdown:
        click.echo(markdown.summary(joined, app().registry, with_prompts=prompts))
    else:
        _print(joined, shown_range)


def _print(joined: Sequence[Joined], shown_range: str) -> None:
    from rich.text import Text

    output = console()
    for each in joined:
        checks = each.receipt.commit.checks if each.receipt else "-"
        is_worth_colour = each.changes_code or checks in ("passed", "failed")
        style = _STYLES.get(checks, "dim") if is_worth_colour else "dim"
        line = Text.assemble((each.logged.hash[:7], "dim"), "  ", (f"{checks:<7}", style), "  ", each.logged.subject)
        output.print(line, no_wrap=True, overflow="ellipsis")
        if each.receipt:
            facts = (
                explain(each.receipt.commit) if is_worth_colour else "changes no code",
                "amended or rebased since" * each.was_rewritten,
                f"session {short_id(each.receipt.session.session_id)}",
            )
            for part in Text(" · ".join(filter(None, facts)), "dim").wrap(output, max(20, output.width - _INDENT)):
                part.rstrip()
                output.print(Text(" " * _INDENT) + part, soft_wrap=True)
    tally = Counter[str](each.receipt.commit.checks for each in joined if each.receipt and each.changes_code)
    made = sum(each.receipt is not None for each in joined)
    verdicts = ", ".join(f"{tally[name]:,} {name}" for name in _STYLES if tally[name])
    of_code = f" Checks of those that change code: {verdicts}." * bool(verdicts)
    output.print(f"\n{traced(made, len(joined))} ({shown_range}).{of_code}")
