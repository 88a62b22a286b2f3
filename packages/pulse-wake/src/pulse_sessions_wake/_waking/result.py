"""What came of a wake."""

from typing import Literal

import attrs


@attrs.frozen
class Result:
    """How one run of the agent ended."""

    outcome: str
    """Completes "The agent ..."."""
    acted: bool | None = None
    """None is no label."""
    touched: str | None = None
    """Text that names every file the agent changed. None when that is not known."""
    output: str = ""
    """The start of what it printed, redacted, if the fingerprint asks for that."""
    ask_again: Literal["interrupted", "not_delivered"] | None = None
    """Why the question has to stay in the queue."""
    mentioned: str = ""
    """The arguments of the agent's calls that may have changed something. They name some of its files."""
