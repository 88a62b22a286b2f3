"""How findings open, change and close: by what a run saw, or by what the user decides."""

from collections.abc import Mapping
from typing import Any

import attrs

from pulse_sessions_patrol._detection.signals import ADVICE, RANK, Detection, Key, Signal, is_missing
from pulse_sessions_patrol._detection.worsening import Readings, readings_from_evidence, what_got_worse
from pulse_sessions_patrol._sources.gather import Snapshot
from pulse_sessions_patrol._store.database import Store
from pulse_sessions_patrol._store.records import FiledBy, Finding, Hold, finding_id
from pulse_sessions_patrol._units import local_time

CLEARED = "fresh data shows that it has cleared"
_NO_HOLD: dict[str, Any] = dict.fromkeys(("hold", "hold_reason", "hold_until", "hold_severity", "accepted"))
# A stopped guest uses no CPU or memory. A full disk, a bad drive or an old backup that is out of sight is still there.
_ENDS_WITH_RESOURCE = ("high_cpu", "high_memory", "source_failed", "other")
# These cross their limit and come back in ordinary use, so a return to the accepted level is no news.
_COME_AND_GO = ("high_cpu", "high_memory", "high_disk", "high_inodes", "backup_stale")
_LISTED_IN_SETTINGS = ("probes", "backups")
_TURNED_OFF = ("not set up", "switched off")


@attrs.frozen
class Report:
    """What the model said when it filed a signal."""

    signal: Signal
    filed_by: FiledBy
    description: str
    recommendation: str


def expire_holds(store: Store, now: float) -> None:
    """Reopens the findings whose snooze or dismissal has run out."""
    with store.atomic():
        for finding in store.findings():
            if finding.hold_until is not None and finding.hold_until <= now:
                _reopen(store, finding, now, f"no longer {finding.hold}")


def is_held(finding: Finding, signal: Signal | None) -> bool:
    """Whether a finding stays set aside, given what this run sees. Only a suppression outlasts getting worse."""
    return finding.hold is not None and (signal is None or not _how_it_got_worse(finding, signal))


def _how_it_got_worse(finding: Finding, signal: Signal) -> str | None:
    if finding.hold in (None, "suppressed"):
        return None
    if RANK[signal.severity] > RANK[finding.hold_severity or finding.severity]:
        return f"it was {finding.hold} as {finding.hold_severity}, and is now {signal.severity}"
    if worse := what_got_worse(_accepted(finding, signal), signal.readings):
        return f"it has got worse since it was {finding.hold} ({', '.join(worse)}): {signal.evidence}"
    is_back = finding.resolved_at is not None and signal.type not in _COME_AND_GO
    is_expected = finding.hold == "snoozed" or finding.hold_reason == "expected_behavior"
    return "it had cleared since it was dismissed, and is back" if is_back and not is_expected else None


def _accepted(finding: Finding, signal: Signal) -> Readings:
    if finding.accepted is not None:
        return finding.accepted
    return readings_from_evidence(finding.signal, finding.evidence, signal.evidence, signal.readings)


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
        "readings": signal.readings,
        "resolution": "",
    }
    is_fresh = earlier is None or earlier.resolved_at is not None
    if report or is_fresh:
        facts |= {
            "filed_by": report.filed_by if report else "rule",
            "description": report.description if report else "",
            "recommendation": (report and report.recommendation) or ADVICE.get(signal.type, ""),
            "assessment": "present" if report else None,
        }
    summary = f"{signal.severity}, filed by {facts.get('filed_by')}: {signal.evidence}"
    if earlier is None:
        identity = finding_id(signal.key)
        store.save(Finding(id=identity, resource_id=resource.id, signal=signal.type, first_seen=now, **facts))
        store.log(identity, now, "detected", summary)
        return True
    if earlier.hold:
        facts["accepted"] = _accepted(earlier, signal)
    store.save(attrs.evolve(earlier, times_raised=earlier.times_raised + 1, **facts))
    if is_fresh:
        # investigated_at stays, so that a fault that keeps returning still waits out the cooldown.
        restart = {"resolved_at": None, "announced": None, "attempts": 0, "outcome": None, "investigation": ""}
        store.change(earlier.id, now, "returned", summary, occurrence=earlier.occurrence + 1, **restart)
    elif signal.severity != earlier.severity:
        store.log(earlier.id, now, "changed", f"{earlier.severity} to {signal.severity}: {signal.evidence}")
    if worse := _how_it_got_worse(earlier, signal):
        _reopen(store, earlier, now, worse)
    return is_fresh or bool(worse) or RANK[signal.severity] > RANK[earlier.severity]


def _why_gone(finding: Finding, snapshot: Snapshot) -> str | None:
    """Why a finding should close although nothing shows that its fault has ended."""
    result, resource = snapshot.sources.get(finding.source), snapshot.resources.get(finding.resource_id)
    if result is None or result.status == "failed" or (resource and not is_missing(resource)):
        return None
    if finding.source in _LISTED_IN_SETTINGS or (result.status == "skipped" and result.reason in _TURNED_OFF):
        return "it was removed from the settings"
    if finding.signal == "source_failed":
        return "its source is no longer in use" if result.status == "skipped" else "its source no longer reports it"
    has_ended = finding.signal in _ENDS_WITH_RESOURCE or finding.resource_type == "tmpfs"
    return "the resource is gone" if result.status == "ok" and has_ended else None


def confirm_cleared(store: Store, finding: Finding, now: float) -> None:
    """Closes a finding that was measured and found in order. This is the only way that a fix becomes verified."""
    with store.atomic():
        for fix in store.fixes(finding.id, "unconfirmed"):
            store.move_fix(fix, "verified")
            store.change(finding.id, now, "fix verified", fix.action, outcome="fix_verified")
        resolve(store, finding, now, CLEARED)


def has_cleared_since(store: Store, finding: Finding, time: float) -> bool:
    """Whether data has shown the fault gone since `time`. Being closed by hand or with its resource does not count."""
    return any(e.time >= time and (e.event, e.detail) == ("resolved", CLEARED) for e in store.history(finding.id))


def resolve(store: Store, finding: Finding, now: float, reason: str, **changes: Any) -> Finding:
    """Closes a finding, and drops the fixes that wait for it."""
    with store.atomic():
        if finding.signal in ("missing", "read_only") and reason != CLEARED:  # From now on, this is how it should be.
            store.forget(finding.resource_id)
        for fix in store.fixes(finding.id, "queued", "unconfirmed"):
            store.move_fix(fix, "cancelled" if fix.state == "queued" else "unverified")
        if store.get(finding.id).outcome not in (None, "fix_verified"):
            changes["outcome"] = "resolved"
        return store.change(finding.id, now, "resolved", reason, resolved_at=now, resolution=reason, **changes)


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
    """Sets a finding aside, and accepts its present severity and readings."""
    detail = "; ".join(filter(None, [reason, f"until {local_time(until)}" if until else "", note]))
    held = {"hold": kind, "hold_reason": reason, "hold_until": until, "hold_severity": finding.severity}
    return store.change(finding.id, now, kind, detail, note=note or finding.note, accepted=finding.readings, **held)


def release(store: Store, finding: Finding, now: float) -> Finding:
    """Ends a dismissal, a snooze or a suppression at the user's wish."""
    return store.change(finding.id, now, "reopened", "by the user", **_NO_HOLD)


def _reopen(store: Store, finding: Finding, now: float, reason: str) -> None:
    store.change(finding.id, now, "reopened", reason, announced=None, **_NO_HOLD)
