"""What came of a wake."""

import attrs


@attrs.frozen
class Result:
    outcome: str
    """Completes "The agent ..."."""
    acted: bool | None = None
    """None is no label."""
    touched: str | None = None
    """Text that names every file the agent changed. None when that is not known."""
