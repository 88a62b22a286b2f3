"""Whether a finding may be investigated, and whether its fix must wait for the operator."""

from pulse_sessions_patrol._config import Autonomy
from pulse_sessions_patrol._store.records import Finding
from pulse_sessions_patrol._units import HOUR, MINUTE, duration

MAX_ATTEMPTS = 3
COOLDOWN_S = HOUR
SHORTER_COOLDOWNS_S = {"timed_out": 10 * MINUTE, "fix_failed": 20 * MINUTE}
_TERMINAL = ("fix_verified", "resolved", "fix_rejected", "cannot_fix", "needs_attention")
_UNDER_WAY = {
    "investigating": "an investigation is under way",
    "fix_queued": "a fix is waiting for approval",
    "fix_unconfirmed": "a fix is waiting for fresh data",
}


def refusal(finding: Finding, autonomy: Autonomy, now: float) -> str | None:
    """Why the finding may not be investigated now, or None if it may."""
    if autonomy == "monitor":
        return "autonomy is monitor"
    if finding.state != "open":
        return f"it is {finding.state}"
    if finding.severity not in ("warning", "critical"):
        return f"its severity is only {finding.severity}"
    if finding.outcome in _UNDER_WAY:
        return _UNDER_WAY[finding.outcome]
    if finding.outcome in _TERMINAL:
        return f"it has its outcome: {finding.outcome.replace('_', ' ')}"
    if finding.attempts >= MAX_ATTEMPTS:
        return f"it has been investigated {MAX_ATTEMPTS} times"
    if finding.investigated_at is not None:
        left = finding.investigated_at + SHORTER_COOLDOWNS_S.get(finding.outcome or "", COOLDOWN_S) - now
        if left > 0:
            return f"its cooldown has {duration(left + MINUTE - 1)} left"
    return None


def needs_approval(severity: str, autonomy: Autonomy) -> bool:
    """Whether a fix for a finding of this severity must wait for the operator."""
    return not (autonomy == "full" or (autonomy == "assisted" and severity == "warning"))
