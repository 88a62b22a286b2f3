"""What the patrol remembers: findings, and the fixes proposed for them."""

import hashlib
from typing import Any, Literal

import attrs

from pulse_sessions_patrol._detection.signals import RANK, Key, Severity
from pulse_sessions_patrol._detection.worsening import Readings

Hold = Literal["dismissed", "snoozed", "suppressed"]
FiledBy = Literal["model", "evaluation", "rule"]
Outcome = Literal[
    "investigating",
    "timed_out",
    "inconclusive",
    "fix_queued",
    "fix_unconfirmed",
    "fix_failed",
    "fix_verified",
    "fix_rejected",
    "cannot_fix",
    "needs_attention",
    "resolved",
]
FixState = Literal[
    "queued", "running", "unconfirmed", "verified", "unverified", "failed", "interrupted", "rejected", "cancelled"
]


def finding_id(key: Key) -> str:
    """The same in every run, for one signal on one resource."""
    return hashlib.sha256("\0".join(key).encode()).hexdigest()[:16]


@attrs.frozen(kw_only=True)
class Finding:
    """One kind of fault on one resource, over all the times that it has occurred."""

    id: str
    resource_id: str
    signal: str
    severity: Severity
    resource_name: str
    resource_type: str
    source: str
    title: str
    evidence: str
    """Always from the data, never from a model."""
    description: str = ""
    recommendation: str = ""
    filed_by: FiledBy = "rule"
    assessment: str | None = None
    """The model's view in the latest run that showed it the finding."""
    threshold: float | None = None
    first_seen: float
    last_seen: float
    times_raised: int = 1
    """The number of runs that saw it."""
    occurrence: int = 1
    """Rises each time that it returns after being resolved."""
    resolved_at: float | None = None
    hold: Hold | None = None
    hold_reason: str | None = None
    hold_until: float | None = None
    hold_severity: Severity | None = None
    note: str = ""
    announced: Severity | None = None
    """The highest severity that the webhook has been told of, in this occurrence."""
    attempts: int = 0
    investigated_at: float | None = None
    outcome: Outcome | None = None
    investigation: str = ""
    readings: Readings | None = None
    """The numbers behind the latest evidence. None until a run has seen a finding from format version 1."""
    accepted: Readings | None = None
    """The readings at the time that it was dismissed or snoozed."""
    resolution: str = ""
    """Why it was closed."""

    @property
    def key(self) -> Key:
        """Its resource and signal."""
        return self.resource_id, self.signal

    @property
    def state(self) -> str:
        """`open`, `resolved`, or how it was set aside."""
        return "resolved" if self.resolved_at is not None else self.hold or "open"

    @property
    def needs_attention(self) -> bool:
        """Whether it is open and at least a warning."""
        return self.state == "open" and RANK[self.severity] >= RANK["warning"]

    def to_json(self) -> dict[str, Any]:
        """As `--json` and the webhook give it."""
        private = ("hold_severity", "announced")
        return attrs.asdict(self, filter=lambda field, _: field.name not in private) | {"state": self.state}


@attrs.frozen(kw_only=True)
class Fix:
    """One declared action, chosen for one occurrence of a finding."""

    id: int
    finding_id: str
    occurrence: int
    action: str
    command: tuple[str, ...]
    """As it was declared when the fix was proposed."""
    state: FixState
    proposed_at: float
    approved_by: str | None = None
    ran_at: float | None = None
    exit_code: int | None = None
    output: str = ""


@attrs.frozen
class Event:
    """One line of a finding's history."""

    time: float
    event: str
    detail: str
