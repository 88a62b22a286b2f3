"""Tables and figures for the terminal."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from pulse_sessions.cli import console
from pulse_sessions.text import quote
from rich.table import Table
from rich.text import Text

UNKNOWN = "-"
Cell = str | Text


def print_table(headings: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    """A heading that starts with `>` is right-aligned. Plain strings are untrusted, and made safe."""
    table = Table(box=None, pad_edge=False, header_style="dim")
    for heading in headings:
        is_figure = heading.startswith(">")
        table.add_column(
            heading.removeprefix(">"), justify="right" if is_figure else "left", no_wrap=is_figure, overflow="fold"
        )
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else Text(quote(cell)) for cell in row))
    console().print(table)


def say(text: str = "", style: str | None = None, indent: int = 0) -> None:
    """One line, made safe."""
    console().print(" " * indent + quote(text, 2000), style=style, soft_wrap=True)


def figure(value: float | None, spec: str = ".1f") -> str:
    return UNKNOWN if value is None else format(value, spec)


def span(interval: tuple[float, float] | None, spec: str = "+.1f") -> str:
    return UNKNOWN if interval is None else f"{interval[0]:{spec}} to {interval[1]:{spec}}"


def money(dollars: float | None) -> str:
    """Four places below a dollar, because the mean costs that lab compares often differ by less than a cent."""
    if dollars is None:
        return UNKNOWN
    return f"${dollars:,.2f}" if dollars >= 1 or not dollars else f"${dollars:.4f}"


def shown_path(path: Path) -> str:
    """Relative to the working folder where it lies below that."""
    here = Path.cwd()
    return quote(str(path.relative_to(here) if path.is_relative_to(here) else path), 1000)
