"""The card: one analysis, readable at a glance in 80 columns."""

import io
import itertools
import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from pulse_sessions._cli.output import console
from pulse_sessions._model.analysis import Analysis, Signal
from pulse_sessions._reading.gaps import is_much, listed
from pulse_sessions._text.figures import counted, money, short_id
from pulse_sessions._text.quoting import quote

if TYPE_CHECKING:
    from rich.console import Console, RenderableType

WIDTH = 80
VERDICTS = {"green": "healthy", "yellow": "needs a look", "red": "went badly"}
_BAR_CELLS = 20
_FINDINGS_PER_SIGNAL = 3
MARKS = {"critical": ("✖", "bold red"), "warning": ("▲", "bold yellow"), "info": ("•", "bold")}


def print_card(analysis: Analysis) -> None:
    """Prints the card on stdout, in colour on a terminal."""
    _draw(analysis, console())


def card_text(analysis: Analysis, width: int = WIDTH) -> str:
    """The card as plain text, for a harness to show."""
    from rich.console import Console

    text = io.StringIO()
    _draw(analysis, Console(file=text, width=width, color_system=None, force_terminal=False, markup=False, emoji=False))
    return text.getvalue().rstrip()


def _draw(analysis: Analysis, output: "Console") -> None:
    from rich.text import Text

    options = output.options.update_width(min(output.width, WIDTH))
    for part in _parts(analysis):
        for segments in output.render_lines(part, options, pad=False):
            # Tables pad their cells with spaces, which would end up in text that is copied from the card.
            line = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
            line.rstrip()
            output.print(line, soft_wrap=True)


def _parts(analysis: Analysis) -> "Iterator[RenderableType]":
    from rich.text import Text

    if analysis.score is None or analysis.colour is None:
        yield Text.assemble(("Not scored", "bold"), "  too short to judge")
    else:
        filled = round(analysis.score * _BAR_CELLS / 100)
        bar = (("█" * filled, analysis.colour), ("░" * (_BAR_CELLS - filled), "dim"))
        strong = f"bold {analysis.colour}"
        yield Text.assemble(
            (f"{analysis.score}/100", strong), "  ", *bar, "  ", (_verdict(analysis, analysis.colour), strong)
        )
    yield ""
    for label, text in _facts(analysis):
        yield _hanging(f"{label:<9}", text, "dim", "")
    names = list(dict.fromkeys(signal.name for signal in analysis.signals))
    quoted = {text for signal in analysis.signals if signal.penalty for text in signal.evidence}
    for name in names:
        group = [signal for signal in analysis.signals if signal.name == name]
        # Leave out a signal that costs nothing and whose main quote is already shown under another.
        if any(signal.penalty or not signal.evidence or not quoted.issuperset(signal.evidence[:1]) for signal in group):
            yield ""
            yield from _signal_group(group)
    for note in _notes(analysis):
        yield ""
        yield Text(note, "dim")


def _verdict(analysis: Analysis, colour: str) -> str:
    """A high score means little when the results are missing or much was not understood."""
    is_blind = "results" in analysis.not_recorded or is_much(analysis.not_understood, analysis.metrics.total_turns)
    return "only partly checked" if is_blind and colour == "green" else VERDICTS[colour]


def _facts(analysis: Analysis) -> Iterator[tuple[str, str]]:
    metrics, shares = analysis.metrics, analysis.attribution
    if analysis.title:
        # Without a prompt, the title is taken from the agent's words.
        yield "Reply" if "prompts" in analysis.not_recorded else "Task", quote(analysis.title, WIDTH - 9)
    when = analysis.ended_at and f"{datetime.fromtimestamp(analysis.ended_at):%Y-%m-%d %H:%M}"
    model = analysis.model != "unknown" and quote(re.sub(r"-20\d{6}$", "", analysis.model), 40)
    yield "Session", _joined(short_id(analysis.session_id), quote(analysis.harness, 20), model, when)
    failed = f" ({metrics.tool_error_count} failed)" if metrics.tool_error_count else ""
    if "results" in analysis.not_recorded:
        failed = " (results not recorded)"
    calls = metrics.tool_call_count > 0 and counted(metrics.tool_call_count, "tool call") + failed
    prompts = "prompt not recorded" if "prompts" in analysis.not_recorded else counted(metrics.user_turns, "prompt")
    cost = metrics.cost_usd is not None and money(metrics.cost_usd)
    yield "Work", _joined(analysis.task_type, prompts, calls, cost)
    if analysis.penalty:
        parties = sorted(
            (("agent", shares.agent), ("user", shares.user), ("system", shares.other)), key=lambda p: -p[1]
        )
        yield "Blame", _joined(*(f"{who} {share:.0f}%" for who, share in parties))
    if analysis.turning_point is not None:
        yield "Turned", f"at message {analysis.turning_point}"


def _signal_group(signals: Sequence[Signal]) -> "Iterator[RenderableType]":
    from rich.table import Table
    from rich.text import Text

    first = signals[0]
    mark, style = MARKS[first.severity]
    blamed = "/".join(dict.fromkeys(signal.target for signal in signals))
    points = sum(signal.penalty for signal in signals)
    heading = Table.grid(expand=True)
    heading.add_column()
    heading.add_column(justify="right")
    about = _joined(first.severity, blamed, first.provisional and "provisional")
    cost = f"-{points:.0f}" if points >= 1 else f"-{points:.1f}" if points else ""
    heading.add_row(Text.assemble((f"{mark} {quote(first.name)}", style), (f"  {about}", "dim")), Text(cost, style))
    yield heading
    for number, signal in enumerate(signals[:_FINDINGS_PER_SIGNAL]):
        yield _hanging("  ", Text.assemble(quote(signal.label), (_positions(signal.messages), "dim")), "", "")
        # Only a warning's first finding gets every quote, so that a bad session still reads at a glance.
        for evidence in signal.evidence[: 1 if number or signal.severity == "info" else None]:
            yield _hanging("  │ ", quote(evidence, 2 * (WIDTH - 12)), "dim", "italic")
    if len(signals) > _FINDINGS_PER_SIGNAL:
        yield Text(f"  and {len(signals) - _FINDINGS_PER_SIGNAL} more like it (--json has them all)", "dim")
    if first.advice and first.penalty:
        yield _hanging("  → ", quote(first.advice, 300), "cyan", "cyan")


def _notes(analysis: Analysis) -> Iterator[str]:
    is_blind = is_much(analysis.not_understood, analysis.metrics.total_turns)
    if analysis.score is None:
        yield "A score needs 5 messages, with 3 prompts, 3 agent messages or a tool call."
    elif not analysis.penalty and analysis.turning_point is None:
        yield (
            "No problems found in what could be checked." if analysis.not_recorded or is_blind else "No problems found."
        )
    if is_blind:
        writer = f"{analysis.harness} {analysis.harness_version or ''}".strip()
        what = listed(analysis.not_understood)
        yield quote(f"Pulse did not understand all that {writer} wrote, so the score may be wrong: {what}.", 600)
        yield "`pulse doctor` shows how many sessions this affects."
    if "exit_codes" in analysis.not_recorded and "results" not in analysis.not_recorded:
        yield "The source records no exit codes, so a failed command is seen only if its output says so."
    if summary := analysis.details.get("deep", {}).get("summary"):
        yield quote(str(summary), 600)
    by_reason = sorted(analysis.engine.skipped.items(), key=lambda item: item[1])
    for reason, group in itertools.groupby(by_reason, key=lambda item: item[1]):
        yield quote(f"Not checked, as {reason}: {', '.join(name for name, _ in group)}.", 600)
    if analysis.engine.failed:
        yield quote(f"Failed, so the score may be too high: {', '.join(analysis.engine.failed)}.", 600)


def _positions(messages: Sequence[int]) -> str:
    if not messages:
        return ""
    listed = ", ".join(map(str, messages[:4])) + ", …" * (len(messages) > 4)
    return f" (message{'s' * (len(messages) > 1)} {listed})"


def _joined(*parts: object) -> str:
    return " · ".join(str(part) for part in parts if part)


def _hanging(prefix: str, body: "RenderableType", prefix_style: str, style: str) -> "RenderableType":
    from rich.table import Table
    from rich.text import Text

    grid = Table.grid()
    grid.add_column(width=len(prefix), no_wrap=True, style=prefix_style)
    grid.add_column(overflow="fold", style=style)
    grid.add_row(Text(prefix), Text(body) if isinstance(body, str) else body)
    return grid
