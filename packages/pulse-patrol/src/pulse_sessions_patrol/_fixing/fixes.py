"""Runs a declared action at most once, logs it, and asks fresh data whether it worked."""

import time

from pulse_sessions import PulseError

from pulse_sessions_patrol._config import Action
from pulse_sessions_patrol._detection.signals import Detection
from pulse_sessions_patrol._fixing.command import run_command
from pulse_sessions_patrol._fixing.gate import needs_approval
from pulse_sessions_patrol._patrol import Patrol
from pulse_sessions_patrol._store import lifecycle
from pulse_sessions_patrol._store.database import Store
from pulse_sessions_patrol._store.records import Finding, Fix
from pulse_sessions_patrol._units import MINUTE

CONFIRMATION_S = 20 * MINUTE
"""How long a fix has to show in the data. A 15-minute average cannot fall at once."""
BY_OPERATOR = "the operator"


def propose(patrol: Patrol, finding: Finding, action: Action, cause: str) -> Fix | None:
    """Queues an action for a finding, unless the finding was closed or set aside meanwhile."""
    store, now = patrol.store, patrol.clock()
    with store.atomic():
        if (state := store.get(finding.id).state) != "open":
            store.change(finding.id, now, "investigation dropped", f"it is {state}", outcome="inconclusive")
            return None
        store.change(finding.id, now, "fix proposed", action.name, outcome="fix_queued", investigation=cause)
        return store.queue_fix(finding, action.name, action.command, now)


def queued_fix(store: Store, finding: Finding) -> Fix:
    """The fix that waits for approval. Raises `PulseError` if there is none."""
    if queued := store.fixes(finding.id, "queued"):
        return queued[0]
    latest = "".join(f"; its last one, {fix.action}, is {fix.state}" for fix in store.fixes(finding.id)[-1:])
    raise PulseError(f"finding {finding.id[:8]} has no fix waiting for approval{latest}")


def approve(patrol: Patrol, finding: Finding) -> Fix:
    """Runs the waiting fix, if its declaration is unchanged and the fault is still there."""
    with patrol.store.exclusive():
        finding = patrol.store.get(finding.id)
        fix = queued_fix(patrol.store, finding)
        if patrol.config.autonomy == "monitor":
            raise PulseError("autonomy is monitor, which runs no fixes; set patrol.autonomy first")
        if finding.state != "open":
            raise PulseError(f"the finding is {finding.state}; run `pulse patrol reopen {finding.id[:8]}` first")
        action = patrol.config.actions.get(fix.action)
        if not action or action.command != fix.command or not action.suits(*finding.key):
            with patrol.store.atomic():
                patrol.store.move_fix(fix, "cancelled")
                patrol.store.change(finding.id, patrol.clock(), "fix cancelled", "it changed", outcome="inconclusive")
            raise PulseError(f"[patrol.actions.{fix.action}] has changed since it was proposed, so it was cancelled")
        if reason := apply_if_still_needed(patrol, fix, BY_OPERATOR):
            raise PulseError(f"nothing was run: {reason}")
        return patrol.store.fixes(finding.id)[-1]


def reject(store: Store, finding: Finding, now: float, note: str) -> Finding:
    """Refuses the waiting fix."""
    with store.atomic():
        fix = queued_fix(store, finding)
        store.move_fix(fix, "rejected")
        detail = "; ".join(filter(None, [fix.action, note]))
        return store.change(finding.id, now, "fix rejected", detail, outcome="fix_rejected", note=note or finding.note)


def apply_if_still_needed(patrol: Patrol, fix: Fix, approved_by: str) -> str | None:
    """Runs a queued fix if fresh data still shows the fault. Gives the reason if it stays queued instead."""
    store = patrol.store
    finding = store.get(fix.finding_id)
    _, before = patrol.look(only=finding.source)
    if finding.key in before.clear:
        lifecycle.confirm_cleared(store, finding, patrol.clock())
        return None
    if (signal := before.signals.get(finding.key)) is None:
        return f"the source {finding.source} does not report on {finding.resource_id} now, so the fault may be gone"
    if approved_by != BY_OPERATOR and needs_approval(signal.severity, patrol.config.autonomy):
        return f"it has become {signal.severity}"
    if approved_by != BY_OPERATOR and _is_repeat(store, finding, fix):
        return "it was tried or rejected before, and the fault has not been seen to clear since"
    now = patrol.clock()
    # Committed before the command starts, so that no crash can make it run twice.
    with store.atomic():
        is_open = store.get(finding.id).state == "open"
        if not (is_open and (running := store.move_fix(fix, "running", approved_by=approved_by, ran_at=now))):
            return "it was set aside meanwhile"
        store.change(
            finding.id, now, "fix started", f"{fix.action}, approved by {approved_by}", outcome="fix_unconfirmed"
        )
    _run(patrol, running, finding)
    return None


def _is_repeat(store: Store, finding: Finding, fix: Fix) -> bool:
    earlier = [f for f in store.fixes(finding.id) if f.action == fix.action and (f.ran_at or f.state == "rejected")]
    return bool(earlier) and not lifecycle.has_cleared_since(store, finding, earlier[-1].proposed_at)


def _run(patrol: Patrol, fix: Fix, finding: Finding) -> None:
    store, action = patrol.store, patrol.config.actions[fix.action]
    exit_code, output = run_command(action, finding)
    now = patrol.clock()
    with store.atomic():
        store.move_fix(fix, "unconfirmed" if exit_code == 0 else "failed", exit_code=exit_code, output=output)
        if exit_code != 0:
            detail = f"{fix.action} exited with {exit_code}" if exit_code else output
            store.change(finding.id, now, "fix failed", detail, outcome="fix_failed", investigated_at=now)
            return
        store.log(finding.id, now, "fix ran", fix.action)
    time.sleep(action.settle)
    if finding.key in patrol.look(only=finding.source)[1].clear:
        lifecycle.confirm_cleared(store, finding, patrol.clock())


def settle_earlier_fixes(patrol: Patrol, detection: Detection) -> None:
    """Marks fixes as interrupted or failed. Call it with the store's lock held, so that none can really be running."""
    store, now = patrol.store, patrol.clock()
    with store.atomic():
        for fix in store.fixes(None, "running", "unconfirmed"):
            if fix.state == "running":
                store.move_fix(fix, "interrupted")
                detail = f"{fix.action} may have run in part, and will not be run again"
                store.change(fix.finding_id, now, "fix interrupted", detail, outcome="needs_attention")
            elif store.get(fix.finding_id).key in detection.signals and now - (fix.ran_at or 0) >= CONFIRMATION_S:
                store.move_fix(fix, "failed")
                detail = f"the fault outlasted {fix.action}"
                store.change(
                    fix.finding_id, now, "fix failed", detail, outcome="fix_failed", investigated_at=fix.ran_at
                )
