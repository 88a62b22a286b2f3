"""The commands that show findings and set them aside."""

import contextlib
import time
from collections.abc import Iterator

import attrs
import click
from pulse_sessions import PulseError
from pulse_sessions.cli import app, console, json_option, print_json
from pulse_sessions.text import counted, quote

from pulse_sessions_patrol._cli import setup
from pulse_sessions_patrol._cli.report import fix_to_json, print_findings
from pulse_sessions_patrol._config import Config
from pulse_sessions_patrol._fixing.gate import refusal
from pulse_sessions_patrol._store import lifecycle
from pulse_sessions_patrol._store.database import Store, open_store
from pulse_sessions_patrol._store.records import Finding
from pulse_sessions_patrol._units import DAY, local_time

FIX_LATER_S = 7 * DAY
finding_argument = click.argument("wanted", metavar="ID")
note_option = click.option(
    "--note", default="", callback=lambda _, __, text: quote(text, 1000), help="Keep this with the finding."
)


@contextlib.contextmanager
def current_store() -> Iterator[Store]:
    """The store, with snoozes that have run out ended."""
    with open_store() as store:
        lifecycle.expire_holds(store, time.time())
        yield store


def confirm(finding: Finding, as_json: bool, what: str) -> None:
    """Tells the user what a command did to a finding."""
    if as_json:
        print_json(finding.to_json())
    else:
        click.echo(f"{finding.id[:8]} ({finding.signal} on {finding.resource_name}) {what}.")


@click.command("list")
@click.option("--all", "everything", is_flag=True, help="Also those that are resolved or set aside.")
@json_option
def list_findings(everything: bool, as_json: bool) -> None:
    """List the open findings, without a new run."""
    with current_store() as store:
        stored, fixes = store.findings(), store.fixes()
    findings = [finding for finding in stored if everything or finding.state == "open"]
    if as_json:
        print_json({"version": 1, "findings": [finding.to_json() for finding in findings]})
        return
    out = console()
    others = f" --all shows {len(stored) - len(findings)} more." if len(stored) > len(findings) else ""
    hint = others if stored else " `pulse patrol run` looks for them."
    out.print(f"{counted(len(findings), 'finding' if everything else 'open finding')}.{hint}", style="bold")
    print_findings(out, findings, fixes)


@click.command()
@finding_argument
@json_option
def show(wanted: str, as_json: bool) -> None:
    """Show one finding, with its history. ID may be the start of an id, or a resource id."""
    settings = app().settings
    with current_store() as store:
        finding = store.find(wanted)
        history, fixes = store.history(finding.id), store.fixes(finding.id)
    refused = refusal(finding, Config.load(settings, settings.table("patrol")).autonomy, time.time())
    if as_json:
        records = {"history": [attrs.asdict(event) for event in history], "fixes": [*map(fix_to_json, fixes)]}
        print_json(finding.to_json() | records | {"not_investigated_because": refused})
        return
    out = console()
    out.print(f"Finding {finding.id}: {finding.state}", style="bold")
    print_findings(out, [finding], fixes)
    lines = [
        f"\nResource: {finding.resource_id} ({finding.resource_type}, from {finding.source})",
        f"Seen in {counted(finding.times_raised, 'run')}, last at {local_time(finding.last_seen)}",
        *([f"The model's latest assessment: {finding.assessment}"] if finding.assessment else []),
        *([f"Closed: {finding.resolution}"] if finding.resolution else []),
        *([f"Note: {finding.note}"] if finding.note else []),
        f"Investigation: {f'not now, since {refused}' if refused else 'due in the next run that has a model'}\n",
        *(f"{local_time(e.time)}  {e.event}{f': {e.detail}' if e.detail else ''}" for e in history),
    ]
    out.print("\n".join(lines), soft_wrap=True)


@click.command()
@finding_argument
@click.option(
    "--reason",
    type=click.Choice(["not_an_issue", "expected_behavior", "will_fix_later"]),
    default="not_an_issue",
    show_default=True,
    help="will_fix_later also ends after 7 days.",
)
@note_option
@json_option
def dismiss(wanted: str, reason: str, note: str, as_json: bool) -> None:
    """Hide a finding until it gets worse."""
    now = time.time()
    until = now + FIX_LATER_S if reason == "will_fix_later" else None
    with current_store() as store:
        finding = lifecycle.hold(store, store.find(wanted), now, "dismissed", reason=reason, until=until, note=note)
    confirm(finding, as_json, f"is dismissed until {f'{local_time(until)} or until ' if until else ''}it gets worse")


@click.command()
@finding_argument
@click.option("--for", "length", default="24h", show_default=True, callback=setup.seconds, metavar="TIME")
@note_option
@json_option
def snooze(wanted: str, length: float, note: str, as_json: bool) -> None:
    """Hide a finding for a while, unless it gets worse."""
    now = time.time()
    with current_store() as store:
        finding = lifecycle.hold(store, store.find(wanted), now, "snoozed", until=now + length, note=note)
    confirm(finding, as_json, f"is snoozed until {local_time(now + length)}")


@click.command()
@finding_argument
@note_option
@json_option
def suppress(wanted: str, note: str, as_json: bool) -> None:
    """Hide a finding for good, however bad it gets."""
    with current_store() as store:
        finding = lifecycle.hold(store, store.find(wanted), time.time(), "suppressed", note=note)
    confirm(finding, as_json, "is suppressed")


@click.command()
@finding_argument
@note_option
@json_option
def resolve(wanted: str, note: str, as_json: bool) -> None:
    """Close a finding. It returns if a run still sees the fault."""
    with current_store() as store:
        finding = store.find(wanted)
        if finding.hold in ("dismissed", "snoozed"):  # Or it would return unseen.
            finding = lifecycle.release(store, finding, time.time())
        if finding.resolved_at is None:
            reason = "; ".join(filter(None, ["by the user", note]))
            finding = lifecycle.resolve(store, finding, time.time(), reason, note=note or finding.note)
        if finding.signal == "missing":  # It was removed on purpose, and its other faults went with it.
            for other in store.findings():
                if other.resource_id == finding.resource_id and other.resolved_at is None:
                    lifecycle.resolve(store, other, time.time(), "the user said that it was removed")
    confirm(finding, as_json, "is resolved")


@click.command()
@finding_argument
@json_option
def reopen(wanted: str, as_json: bool) -> None:
    """Undo dismiss, snooze or suppress."""
    with current_store() as store:
        finding = store.find(wanted)
        if not finding.hold:
            raise PulseError(f"finding {finding.id[:8]} is {finding.state}, and not set aside")
        finding = lifecycle.release(store, finding, time.time())
    confirm(finding, as_json, "is no longer set aside")


COMMANDS = (list_findings, show, dismiss, snooze, suppress, resolve, reopen)
