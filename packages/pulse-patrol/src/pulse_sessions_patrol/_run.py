"""One run, stage by stage."""

import secrets
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import attrs
from pulse_sessions import PulseError
from pulse_sessions.text import quote

from pulse_sessions_patrol._detection.signals import Detection, Key
from pulse_sessions_patrol._detection.triage import triage
from pulse_sessions_patrol._fixing.fixes import settle_earlier_fixes
from pulse_sessions_patrol._fixing.investigation import investigate_due, recover_stuck
from pulse_sessions_patrol._llm.budget import SMALLEST_RUN_TOKENS, Chat, Model
from pulse_sessions_patrol._llm.loop import Conversation
from pulse_sessions_patrol._llm.sweep import SYSTEM, Sweep
from pulse_sessions_patrol._patrol import Patrol
from pulse_sessions_patrol._sources.gather import Snapshot
from pulse_sessions_patrol._store import lifecycle
from pulse_sessions_patrol._store.records import Finding, Fix
from pulse_sessions_patrol._webhook import announce, send_heartbeat

Connect = Callable[[], tuple[str, Chat]]
"""Gives the model's name and its client. Called only once the budget allows a model."""


@attrs.frozen(kw_only=True)
class RunResult:
    """What one run found and did."""

    id: str
    snapshot: Snapshot
    findings: list[Finding]
    """Every open finding, also one that this run could not look at."""
    news: set[str]
    resolved: list[Finding]
    held: int
    fixes: list[Fix]
    """Those that ran in this run, or wait for approval."""
    model: Model | None
    sweep: Sweep | None
    rules_only_because: str | None
    transcript: Path | None
    errors: Mapping[str, str]
    """What the run should have delivered and could not."""


def run(patrol: Patrol, connect: Connect | None, without_model: str = "no model is configured") -> RunResult:
    """Reads the sources, consults the model if there is one, updates the findings and tells the webhook."""
    store, errors = patrol.store, {}
    with store.exclusive():
        run_id = f"patrol-{time.strftime('%Y%m%d-%H%M%S', time.gmtime(patrol.clock()))}-{secrets.token_hex(2)}"
        model, rules_only_because = _model_within_budget(patrol, connect) if connect else (None, without_model)
        lifecycle.expire_holds(store, patrol.clock())
        recover_stuck(patrol)
        unresolved_before = {finding.id for finding in store.findings() if finding.resolved_at is None}
        snapshot, detection = patrol.look()
        sweep, views = _consult(patrol, model, snapshot, detection) if model else (None, {})
        settle_earlier_fixes(patrol, detection)
        news = lifecycle.reconcile(store, snapshot, detection, sweep.reports if sweep else {}, views)
        if not snapshot.resources:
            errors["sources"] = "no source is set up, so nothing was checked"
        transcript = None
        try:
            if model and sweep:
                transcript = sweep.conversation.save(store.folder / "transcripts", run_id)
                investigate_due(patrol, model, snapshot, detection, run_id)
        except PulseError as error:  # If the disk is full, the report must still be printed.
            errors["transcript"] = str(error)
        errors |= _notify(patrol, has_checked=bool(snapshot.resources))
        findings = store.findings()
        fixes = [fix for fix in store.fixes() if fix.state == "queued" or (fix.ran_at or 0) >= snapshot.now]
    return RunResult(
        id=run_id,
        snapshot=snapshot,
        findings=[finding for finding in findings if finding.state == "open"],
        news=news,
        resolved=[f for f in findings if f.state == "resolved" and f.id in unresolved_before | news],
        held=sum(finding.state not in ("open", "resolved") for finding in findings),
        fixes=fixes,
        model=model,
        sweep=sweep,
        rules_only_because=rules_only_because,
        transcript=transcript,
        errors=errors,
    )


def _notify(patrol: Patrol, *, has_checked: bool) -> dict[str, str]:
    """Calls the webhook and the heartbeat address. Gives what went wrong."""
    config = patrol.config
    try:
        if config.webhook:
            announce(patrol.store, config.webhook, config.webhook_format, patrol.clock())
    except PulseError as error:  # No heartbeat either, since the monitor is now the only way to reach the operator.
        return {"webhook": f"the webhook failed, and will be told in the next run: {error}"}
    try:
        if config.heartbeat and has_checked:
            send_heartbeat(config.heartbeat)
    except PulseError as error:
        return {"heartbeat": f"the heartbeat failed: {error}"}
    return {}


def _model_within_budget(patrol: Patrol, connect: Connect) -> tuple[Model | None, str | None]:
    """The model, or else the reason why this run has to do without one."""
    config = patrol.config
    left_today = config.daily_tokens - patrol.store.spent_today(patrol.clock())
    allowance = min(left_today, config.run_tokens)
    if allowance < SMALLEST_RUN_TOKENS:
        setting = "run_tokens" if config.run_tokens < SMALLEST_RUN_TOKENS else "daily_tokens"
        return None, f"the budget (patrol.{setting}) leaves {max(allowance, 0):,} tokens, too few for a run"
    try:
        name, client = connect()
    except PulseError as error:
        return None, f"the model cannot be used: {quote(str(error), 400)}"
    return Model(name, client, allowance, lambda tokens: patrol.store.spend(patrol.clock(), tokens)), None


def _consult(
    patrol: Patrol, model: Model, snapshot: Snapshot, detection: Detection
) -> tuple[Sweep, dict[Key, str | None]]:
    """The model's passes, and its view of each finding that was already open."""
    known = patrol.store.findings()
    held = {finding.key for finding in known if lifecycle.is_held(finding, detection.signals.get(finding.key))}
    shown = {
        finding.key: finding
        for finding in known
        if finding.resolved_at is None and finding.key not in held and finding.resource_id in snapshot.resources
    }
    flagged = triage(snapshot, patrol.config.thresholds, held)
    listed = {resource.id for resource in flagged}
    flagged += [snapshot.resources[name] for name in dict.fromkeys(name for name, _ in shown) if name not in listed]
    sweep = Sweep(Conversation(model, SYSTEM), snapshot, detection, shown, held)
    sweep.main_loop(flagged, patrol.config.thresholds)
    sweep.evaluation_pass()
    sweep.assessment_sweep()
    return sweep, {key: sweep.assessments.get(key) for key in shown}
