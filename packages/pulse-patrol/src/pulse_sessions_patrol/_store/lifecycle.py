"""How findings open, change and close: by what a run saw, or by what the user decides."""

from collections.abc import Mapping
from typing import Any

import attrs

from pulse_sessions_patrol._detection.signals import ADVICE, RANK, Detection, Key, Signal
from pulse_sessions_patrol._sources.gather import Snapshot
from pulse_sessions_patrol._store.database import Store
from pulse_sessions_patrol._store.records import FiledBy, Finding, Hold, finding_id
from pulse_sessions_patrol._units import local_time

_CLEARED = "fresh data shows that it has cleared"
_NO_HOLD: dict[str, Any] = dict.fromkeys(("hold", "hold_reason", "hold_until", "hold_severity"))
# A stopped guest uses nothing. A drive or a backup that has vanished is no good news.
_GONE_WITH_RESOURCE = ("high_cpu", "high_memory", "high_disk", "source_failed", "other")


@attrs.frozen
class Report:
    """What the model said when it filed a signal."""

    signal: Signal
    filed_by: FiledBy
    description: str
    recommendation: str


def expire_holds(store: Store, now: float) -> None:
    with store.atomic():
        for finding in store.findings():
            if finding.hold_until is not None and finding.hold_until <= now:
                _wake(store, finding, now, f"no longer {finding.hold}")


def is_held(finding: Finding, signal: Signal | None) -> bool:
    """Only a suppression outlasts a rise in severity."""
    if finding.hold is None or finding.hold == "suppressed" or signal is None:
        return finding.hold is not None
    return RANK[signal.severity] <= RANK[finding.hold_severity or finding.severity]


def reconcile(
    store: Store,
    snapshot: Snapshot,
    detection: Detection,
    reports: Mapping[Key, Report],
    views: Mapping[Key, str | None],
) -> set[str]:
    """Files every signal, with or without a report, and closes what has cleared. Gives the ids that are news."""
    news = set()
    signals = {**{key: report.signal for key, report in reports.items()}, **detection.signals}
    with store.atomic():
        known = {finding.key: finding for finding in store.findings()}
        for key, signal in signals.items():
            if _file(store, snapshot, signal, known.get(key), reports.get(key)):
                news.add(finding_id(key))
        for key, finding in known.items():
            if key in signals or finding.resolved_at is not None:
                continue
            if key in detection.clear:
                confirm_cleared(store, finding, snapshot.now)
            elif reason := _why_gone(finding, snapshot):
                resolve(store, finding, snapshot.now, reason)
            elif finding.signal == "other" and (resource := snapshot.resources.get(finding.resource_id)):
                evidence = "; ".join(resource.concerns) or finding.evidence
                store.save(attrs.evolve(finding, last_seen=snapshot.now, evidence=evidence))
        for key, view in views.items():
            store.save(attrs.evolve(store.get(finding_id(key)), assessment=view))
    return news


def _file(store: Store, snapshot: Snapshot, signal: Signal, earlier: Finding | None, report: Report | None) -> bool:
    now, resource = snapshot.now, snapshot.resources[signal.resource_id]
    facts: dict[str, Any] = {
        "severity": signal.severity,
        "title": signal.title,
        "evidence": signal.evidence,
        "threshold": signal.threshold,
        "resource_name": resource.name,
        "resource_type": resource.kind,
        "source": snapshot.origins[resource.id],
        "last_seen": now,
    }
    is_fresh = earlier is None or earlier.resolved_at is not None
    if report or is_fresh:
        facts |= {
            "filed_by": report.filed_by if report else "rule",
            "description": report.description if report else "",
            "recommendation": (report and report.recommendation) or ADVICE[signal.type],
            "assessment": "present" if report else None,
        }
    summary = f"{signal.severity}, filed by {facts.get('filed_by')}: {signal.evidence}"
    if earlier is None:
        identity = finding_id(signal.key)
        store.save(Finding(id=identity, resource_id=resource.id, signal=signal.type, first_seen=now, **facts))
        store.log(identity, now, "detected", summary)
        return True
    store.save(attrs.evolve(earlier, times_raised=earlier.times_raised + 1, **facts))
    if is_fresh:
        # investigated_at stays, so that a fault that keeps returning still waits out the cooldown.
        restart = {"resolved_at": None, "announced": None, "attempts": 0, "outcome": None, "investigation": ""}
        store.change(earlier.id, now, "returned", summary, occurrence=earlier.occurrence + 1, **restart)
    elif signal.severity != earlier.severity:
        store.log(earlier.id, now, "changed", f"{earlier.severity} to {signal.severity}: {signal.evidence}")
    if earlier.hold and not is_held(earlier, signal):
        _wake(store, earlier, now, f"it was {earlier.hold} as {earlier.hold_severity}, and is now {signal.severity}")
    return is_fresh or RANK[signal.severity] > RANK[earlier.severity]


def _why_gone(finding: Finding, snapshot: Snapshot) -> str | None:
    result = snapshot.sources.get(finding.source)
    if result is None or finding.resource_id in snapshot.resources:
        return None
    if finding.signal == "source_failed" and result.status != "failed":
        return "its source is no longer in use" if result.status == "skipped" else "its source no longer reports it"
    return "the resource is gone" if result.status == "ok" and finding.signal in _GONE_WITH_RESOURCE else None


def confirm_cleared(store: Store, finding: Finding, now: float) -> None:
    """Closes a finding that was measured and found in order. Nothing else makes a fix count."""
    with store.atomic():
        for fix in store.fixes(finding.id, "unconfirmed"):
            store.move_fix(fix, "verified")
            store.change(finding.id, now, "fix verified", fix.action, outcome="fix_verified")
        resolve(store, finding, now, _CLEARED)


def has_cleared_since(store: Store, finding: Finding, time: float) -> bool:
    """A finding also closes by hand, or with its resource, and neither shows that the fault has ended."""
    return any(e.time >= time and (e.event, e.detail) == ("resolved", _CLEARED) for e in store.history(finding.id))


def resolve(store: Store, finding: Finding, now: float, reason: str, **changes: Any) -> Finding:
    with store.atomic():
        for fix in store.fixes(finding.id, "queued", "unconfirmed"):
            store.move_fix(fix, "cancelled" if fix.state == "queued" else "unverified")
        if store.get(finding.id).outcome not in (None, "fix_verified"):
            changes["outcome"] = "resolved"
        return store.change(finding.id, now, "resolved", reason, resolved_at=now, **changes)


def hold(
    store: Store,
    finding: Finding,
    now: float,
    kind: Hold,
    *,
    reason: str | None = None,
    until: float | None = None,
    note: str = "",
) -> Finding:
    detail = "; ".join(filter(None, [reason, f"until {local_time(until)}" if until else "", note]))
    held = {"hold": kind, "hold_reason": reason, "hold_until": until, "hold_severity": finding.severity}
    return store.change(finding.id, now, kind, detail, note=note or finding.note, **held)


def release(store: Store, finding: Finding, now: float) -> Finding:
    return store.change(finding.id, now, "reopened", "by the user", **_NO_HOLD)


def _wake(store: Store, finding: Finding, now: float, reason: str) -> None:
    store.change(finding.id, now, "reopened", reason, announced=None, **_NO_HOLD)
