"""Faults of an agent that acts on someone's behalf through service calls."""

import re
from collections import defaultdict
from collections.abc import Iterator

from pulse_sessions import Finding, View
from pulse_sessions.activity import Action, actions
from pulse_sessions.text import counted

from pulse_sessions_signals.common.failures import failures
from pulse_sessions_signals.common.wording import call_and_error, positions, times

_READ = 50_000
_IDENTIFIER = r"[A-Za-z0-9_-]{4,}+"


def failed_action(view: View) -> Iterator[Finding]:
    rejected = [
        each for each in failures(view) if each.action.kind == "other" and not (each.cause or each.action.check)
    ]
    if rejected:
        lasting = not all(each.recovered for each in rejected)
        yield Finding(
            f"The service rejected {counted(len(rejected), 'change')} that the agent tried to make",
            positions(each.action for each in rejected),
            call_and_error(rejected[0].action),
            severity="warning" if lasting or len(rejected) > 1 else "info",
            strength=len(rejected) * (1 if lasting else 0.7),
            subject=rejected[0].action.step.call.name,
        )


def redone_action(view: View) -> Iterator[Finding]:
    by_record = defaultdict(list)
    for action in actions(view):
        if action.kind == "other" and action.succeeded and (record := next(_identifiers(action), None)):
            by_record[action.step.call.name, record, tuple(action.step.call.arguments)].append(action)
    for (name, record, _), writes in by_record.items():
        if len(writes) > 1 and not name.lower().startswith(("add", "append", "send", "post", "comment")):
            yield Finding(
                f"{name} was applied to {record} {times(len(writes))}",
                positions(writes),
                tuple(action.title for action in writes),
                severity="info",
                strength=len(writes) - 1,
                subject=name,
            )


def invented_id(view: View) -> Iterator[Finding]:
    uses: dict[int, list[tuple[Action, str]]] = defaultdict(list)
    for action in actions(view):
        if action.kind in ("other", "lookup"):
            uses[action.position] += [(action, value) for value in _identifiers(action)]
    if not any(uses.values()) or not all(action.step.result for action in actions(view)[:-1]):
        return
    known: set[str] = set()
    invented = []
    for position, message in enumerate(view.session.messages):
        for action, value in uses.get(position, ()):
            # Only a failed call counts: if the service accepted the id, the agent may have derived it correctly.
            if not known.issuperset(re.findall(_IDENTIFIER, value.lower())) and not action.succeeded:
                invented.append((action, value))
        for each in (message, *message.results) if message.role != "assistant" else ():
            if len(each.text) > _READ or each.event == "compaction":
                return
            known.update(re.findall(_IDENTIFIER, each.text.lower()))
    if invented:
        yield Finding(
            f"The agent used {counted(len(invented), 'identifier')} that no message or result had given it",
            positions(action for action, _ in invented),
            tuple(action.title for action, _ in invented[:3]),
            strength=len(invented),
            subject=invented[0][0].step.call.name,
        )


def _identifiers(action: Action) -> Iterator[str]:
    arguments = action.step.call.arguments
    nested = [
        item for value in arguments.values() if isinstance(value, list) for item in value if isinstance(item, dict)
    ]
    for name, value in (pair for holder in (arguments, *nested) for pair in holder.items()):
        if name == "id" or name.endswith(("_id", "_ids", "Id", "Ids", "_number")):
            yield from (each[:200] for each in (value if isinstance(value, list) else [value]) if isinstance(each, str))
