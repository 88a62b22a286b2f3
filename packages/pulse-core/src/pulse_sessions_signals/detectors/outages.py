"""The environment or the model provider stops the work. Neither the user nor the agent is at fault."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from pulse_sessions import Finding, View
from pulse_sessions.activity import actions
from pulse_sessions.text import counted, head

from pulse_sessions_signals.common.attendance import stumble
from pulse_sessions_signals.common.failures import (
    DISK,
    NETWORK,
    PERMISSIONS,
    RATE_LIMIT,
    SIGNING,
    Failure,
    attempts,
    failures,
    reports_trouble,
)
from pulse_sessions_signals.common.wording import call_and_error, positions, times

_ADVICE = {
    DISK: "Free disk space, then run the task again.",
    NETWORK: "Check that the agent's machine or sandbox can reach that host, then run the task again.",
    PERMISSIONS: "Grant the access that the call needs, or tell the agent at the start that it is off limits.",
    SIGNING: "Unlock the signing key before the agent commits, or commit its work yourself.",
}
_LONG_WAIT = 180
"""Seconds of retries after which an outage has cost the user real time, even if it ended by itself."""


def environment_error(view: View) -> Iterator[Finding]:
    by_cause = defaultdict(list)
    for failure in failures(view):
        if failure.cause and failure.cause != RATE_LIMIT:
            by_cause[failure.cause].append(failure)
    for cause, group in by_cause.items():
        yield from _outage(view, group, cause, _ADVICE.get(cause))
    blocked = [action for action in actions(view) if action.step.result and action.step.result.outcome == "blocked"]
    if blocked:
        # A rule that blocked one call is no outage if the agent then found an allowed way.
        stopped = len(attempts(blocked)) >= 3 and not _went_on(view, blocked[-1].position)
        yield Finding(
            f"The harness's permission rules stopped {counted(len(blocked), 'call')}",
            positions(blocked),
            call_and_error(blocked[0]),
            severity="warning" if stopped else "info",
            strength=min(1, len(blocked) / 5) if stopped else stumble(view, 0.1),
            advice="Allow the call in the harness's permission settings, or tell the agent that it is off limits.",
            subject=blocked[0].title,
        )


def _went_on(view: View, position: int) -> bool:
    return any(each.succeeded and not each.read_only for each in actions(view) if each.position > position)


def _outage(view: View, group: list[Failure], cause: str, advice: str | None) -> Iterator[Finding]:
    lasting = [failure for failure in group if not failure.recovered]
    tries = len(attempts(failure.action for failure in lasting))
    if not lasting and len(group) < 3:
        return
    shown = lasting or group
    went_on = _went_on(view, shown[-1].action.position)
    # In a long session, an obstacle that the work got past in an earlier turn stopped nothing.
    is_recent = shown[-1].action.turn == len(view.prompts)
    stopped = bool(lasting) and ((is_recent and tries >= 3 - reports_trouble(view)) or not went_on)
    yield Finding(
        f"{counted(len(shown), 'call')} failed because of {cause}",
        positions(failure.action for failure in shown),
        (shown[0].action.title, *dict.fromkeys(failure.line for failure in shown)),
        severity="warning" if stopped else "info",
        strength=min(2, 0.75 + len(lasting) / 4) if stopped else stumble(view, 0.25),
        advice=advice,
        subject=shown[0].line,
    )


class _Outage(NamedTuple):
    """Provider errors with no reply between them."""

    positions: list[int]
    seconds: float
    killed_turn: bool
    """No reply came, so the user had to step in."""


def provider_error(view: View, errors: int) -> Iterator[Finding]:
    """Harnesses retry by themselves, so what counts is the turns that died and the time that was lost."""
    messages = view.session.messages
    if outages := list(_provider_outages(view)):
        failed = [position for outage in outages for position in outage.positions]
        costly = [outage for outage in outages if outage.killed_turn or outage.seconds >= _LONG_WAIT]
        ends_there = not view.session.running and all(each.role != "assistant" for each in messages[failed[-1] :])
        serious = ends_there or len(costly) > 1 or any(len(outage.positions) >= errors for outage in costly)
        texts = tuple(dict.fromkeys(head(messages[at].text, 400) for at in failed))
        outcome = ", and the session ended there" if ends_there else "" if costly else ", and the retries went through"
        yield Finding(
            f"Requests to the model failed {times(len(failed))}{outcome}",
            tuple(failed),
            texts,
            severity="warning" if serious else "info",
            strength=min(2, 0.5 + len(costly) / 4) if serious else len(costly) / 6,
            subject=texts[0].partition("{")[0].strip(),
        )
    if limited := [failure for failure in failures(view) if failure.cause == RATE_LIMIT]:
        yield from _outage(view, limited, RATE_LIMIT, None)


def _provider_outages(view: View) -> Iterator[_Outage]:
    messages = view.session.messages
    if not any(message.event == "provider_error" for message in messages):
        return
    spoken = [at for at, each in enumerate(messages) if each.role != "system" or each.event == "provider_error"]
    following = dict(itertools.pairwise(spoken))
    for is_error, group in itertools.groupby(spoken, lambda at: messages[at].event == "provider_error"):
        if is_error:
            failed = list(group)
            first, last = messages[failed[0]].timestamp, messages[failed[-1]].timestamp
            after = following.get(failed[-1])
            killed_turn = not view.session.running if after is None else messages[after].role == "user"
            yield _Outage(failed, last - first if first and last else 0, killed_turn)
