"""Counts, prices and ids, written the same way by every command."""

from pulse_sessions._text.quoting import quote


def counted(count: int, noun: str, plural: str = "") -> str:
    """A number with its noun: `1 file`, `1,200 files`. Give `plural` for a noun that does not just add an s."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def money(dollars: float) -> str:
    """US dollars to the cent, or to four places below one cent."""
    return f"${dollars:,.2f}" if dollars >= 0.01 or not dollars else f"${dollars:.4f}"


def short_id(session_id: str) -> str:
    """Enough of a long random id to pass to `--session`."""
    is_random = len(session_id) > 20 and not session_id.removeprefix("agent-").strip("0123456789abcdef-")
    return quote(session_id[:13] if is_random else session_id, 60)
