"""Findings and runs, for a terminal and as JSON."""

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, Any

import attrs
from pulse_sessions.cli import console
from pulse_sessions.text import Redactor, counted, printable, quote, redact

from pulse_sessions_patrol._cli.setup import PLUGIN_CHECK
from pulse_sessions_patrol._config import Config
from pulse_sessions_patrol._run import RunResult
from pulse_sessions_patrol._store.lifecycle import CLEARED
from pulse_sessions_patrol._store.records import Finding, Fix
from pulse_sessions_patrol._units import local_time

if TYPE_CHECKING:
    from rich.console import Console

_STYLES = {"critical": "bold red", "warning": "yellow", "watch": "cyan", "info": "dim"}
_CONCERNS_SHOWN = 5


def run_to_json(result: RunResult, config: Config) -> dict[str, Any]:
    """What `run --json` prints."""
    snapshot, model, sweep = result.snapshot, result.model, result.sweep
    return {
        "version": 1,
        "findings": [
            finding.to_json() | {"new": finding.id in result.news, "seen": finding.last_seen >= snapshot.now}
            for finding in result.findings
        ],
        "resolved": [finding.to_json() for finding in result.resolved],
        "set_aside": result.held,
        "fixes": [fix_to_json(fix) for fix in result.fixes],
        "run_id": result.id,
        "time": snapshot.now,
        "mode": "model" if model else "rules_only",
        "rules_only_because": result.rules_only_because,
        "model": model
        and {
            "name": model.name,
            "requests": model.requests,
            "input_tokens": model.input_tokens,
            "output_tokens": model.output_tokens,
            "passes": sweep and sweep.endings,
            "false_claims": sweep and sweep.false_claims,
            "problems": [quote(problem, 400) for problem in model.problems],
        },
        "transcript": result.transcript and str(result.transcript),
        "autonomy": config.autonomy,
        "thresholds": attrs.asdict(config.thresholds),
        "sources": {name: attrs.asdict(source) for name, source in snapshot.sources.items()},
        "resources": [attrs.asdict(resource) for resource in snapshot.resources.values()],
        "errors": [quote(error, 400) for error in result.errors.values()],
    }


def fix_to_json(fix: Fix) -> dict[str, Any]:
    """A fix, with secrets taken out of its command."""
    return attrs.asdict(fix) | {"command": Redactor().value(list(fix.command))}


def command_line(fix: Fix) -> str:
    """The command as it would be typed, redacted."""
    import shlex

    return redact(printable(shlex.join(fix.command)))


def print_run(result: RunResult, config: Config) -> None:
    """The report: findings first, then what closed, and what was and was not read."""
    out, snapshot = console(), result.snapshot
    out.print(_headline(result), style="bold", soft_wrap=True)
    print_findings(out, result.findings, result.fixes, news=result.news, seen_since=snapshot.now)
    out.print()
    for finding in result.resolved:
        name = f"{finding.resource_name} ({finding.signal})"
        if finding.resolution == CLEARED or _is_back(finding, result):
            out.print(f"{'Fixed' if finding.outcome == 'fix_verified' else 'Cleared'}: {name}", style="green")
        else:
            out.print(f"No longer checked: {name}, since {finding.resolution}", soft_wrap=True)
    filed = {finding.resource_id for finding in result.findings if finding.signal == "other"}
    odd = [resource for resource in snapshot.resources.values() if resource.concerns and resource.id not in filed]
    lines = [f"Note on {resource.name}: {'; '.join(resource.concerns)}." for resource in odd[:_CONCERNS_SHOWN]]
    if len(odd) > _CONCERNS_SHOWN:
        lines.append(f"--json has {counted(len(odd) - _CONCERNS_SHOWN, 'more note')}.")
    if asleep := [r.name for r in snapshot.resources.values() if r.kind == "disk" and "asleep" in r.detail]:
        lines.append(f"Left to sleep, and not read: {', '.join(asleep)}.")
    if result.held:
        lines.append(f"{counted(result.held, 'finding')} set aside; see `pulse patrol list --all`.")
    for line in [*lines, *_coverage(result), *_method(result, config)]:
        out.print(line, style="dim", soft_wrap=True)


def _is_back(finding: Finding, result: RunResult) -> bool:
    """Whether it stood for something unreadable that can now be read. Such a resource then no longer exists."""
    source = result.snapshot.sources.get(finding.source)
    was_skipped = source is not None and source.status == "skipped" and finding.source != PLUGIN_CHECK
    return finding.resource_type == "source" and not was_skipped


def _headline(result: RunResult) -> str:
    total = sum(source.resources for source in result.snapshot.sources.values())
    urgent = sum(finding.needs_attention for finding in result.findings)
    if urgent:
        verdict = f"{counted(urgent, 'finding')} {'needs' if urgent == 1 else 'need'} attention"
    else:
        verdict = "nothing needs attention" if total else "nothing was checked"
    watching = f", {len(result.findings) - urgent} to watch" if len(result.findings) > urgent else ""
    return f"Patrol of {counted(total, 'resource')} at {local_time(result.snapshot.now)}: {verdict}{watching}."


def _coverage(result: RunResult) -> Iterable[str]:
    resources, origins = result.snapshot.resources, result.snapshot.origins
    if origins.get("host") == "host":
        host = resources["host"]
        disks = [
            r for r in resources.values() if origins[r.id] == "host" and r.kind == "filesystem" and r.disk is not None
        ]
        fullest = sorted(disks, key=lambda disk: -(disk.disk or 0))[:3]
        usage = "".join(f", {disk.id.removeprefix('host:')} {disk.disk:.0f}% full" for disk in fullest)
        yield f"This machine, {host.name}: CPU {host.cpu_now:.0f}%, memory {host.memory_now:.0f}%{usage}."
        if host.cpu is None:
            yield "Its CPU load is judged from the next run on, if that is 15 minutes to a day later."
    read: list[str] = []
    skipped: dict[str | None, list[str]] = {}
    for name, source in result.snapshot.sources.items():
        if name == PLUGIN_CHECK:
            continue
        if source.status == "skipped":
            skipped.setdefault(source.reason, []).append(name)
        else:
            read.append(f"{name} ({'failed' if source.status == 'failed' else source.resources})")
    if read:
        yield f"Read: {', '.join(read)}."
    if skipped:
        yield "Not read: " + "; ".join(f"{', '.join(names)} ({why})" for why, names in skipped.items()) + "."


def _method(result: RunResult, config: Config) -> Iterable[str]:
    if model := result.model:
        spent = f"{model.input_tokens:,} tokens in, {model.output_tokens:,} out"
        yield f"Model: {quote(model.name)}, {counted(model.requests, 'request')}, {spent}."
        if result.transcript:
            yield f"Transcript: {result.transcript}"
    else:
        idle = "" if config.autonomy == "monitor" else " Nothing is investigated without one."
        yield f"Rules only: {result.rules_only_because}.{idle}"


def print_findings(
    out: "Console",
    findings: Iterable[Finding],
    fixes: Iterable[Fix],
    *,
    news: Collection[str] = (),
    seen_since: float = 0,
) -> None:
    """Prints each finding with its latest fix. One last seen before `seen_since` is marked as not checked."""
    from rich.text import Text

    latest_fix = {(fix.finding_id, fix.occurrence): fix for fix in fixes}
    for finding in findings:
        tags = [finding.id[:8], finding.signal, "filed by rule" if finding.filed_by == "rule" else "filed by the model"]
        if finding.state != "open":
            tags.append(finding.state + (f" until {local_time(finding.hold_until)}" if finding.hold_until else ""))
        tags.append("new" if finding.id in news else f"first seen {local_time(finding.first_seen)}")
        cause = finding.investigation and f"The model's investigation: {finding.investigation}"
        lines = [finding.evidence, finding.description, cause, finding.recommendation]
        if finding.last_seen < seen_since:
            lines.append(f"This run could not check it. It was last seen {local_time(finding.last_seen)}.")
            lines.append(f"If it no longer applies: pulse patrol resolve {finding.id[:8]}")
        if fix := latest_fix.get((finding.id, finding.occurrence)):
            lines.append(fix_line(fix))
        out.print()
        severity = (f"{finding.severity:<9}", _STYLES[finding.severity])
        out.print(Text.assemble(severity, (finding.resource_name, "bold"), f": {finding.title}"), soft_wrap=True)
        body = Text.assemble("".join(f"{line}\n" for line in lines if line), (", ".join(tags), "dim"))
        for line in body.wrap(out, max(20, out.width - 9)):
            line.rstrip()
            out.print(Text(" " * 9) + line)


def fix_line(fix: Fix) -> str:
    """What became of a fix, or how to approve it."""
    if fix.state == "queued":
        return f"Proposed fix: {command_line(fix)}\nTo run it: pulse patrol approve {fix.finding_id[:8]}"
    endings = {
        "verified": "ran, and fresh data confirms it",
        "unconfirmed": "ran, but fresh data does not confirm it yet",
        "unverified": "ran, and the finding was closed before data could confirm it",
        "failed": "ran, and the fault stayed" if fix.exit_code == 0 else "failed",
        "running": "has started",
    }
    return f"The fix {fix.action} {endings.get(fix.state, f'was {fix.state}')}."
