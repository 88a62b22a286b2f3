"""Calls that failed, and whose fault that was."""

from collections import defaultdict
from collections.abc import Iterator

from pulse_sessions import Finding, View
from pulse_sessions.activity import Action, actions, check_outcome, is_code
from pulse_sessions.text import head

from pulse_sessions_signals.common.failures import DISK, NETWORK, PERMISSIONS, RATE_LIMIT, Failure, failures
from pulse_sessions_signals.common.paths import is_test
from pulse_sessions_signals.common.wording import call_and_error, counted, positions, times
from pulse_sessions_signals.language.lexicon import lexicon
from pulse_sessions_signals.language.speech import closing_reply, prompts, replies

_ADVICE = {
    DISK: "Free disk space, then run the task again.",
    NETWORK: "Check that the agent's machine or sandbox can reach that host, then run the task again.",
    PERMISSIONS: "Grant the access that the call needs, or tell the agent at the start that it is off limits.",
}


def tool_error(view: View, failures_in_a_row: int) -> Iterator[Finding]:
    own = [
        each.action for each in failures(view) if not each.cause and not each.recovered and each.action.kind != "ask"
    ]
    if not own or _was_a_check(view):
        return
    last_progress = max((a.position for a in actions(view) if a.succeeded and not a.read_only), default=-1)
    final = [action for action in own if action.position > last_progress and not _is_probe(action)]
    if (
        len(final) >= failures_in_a_row
        and len({action.call_key for action in final}) > 1
        and not _is_survey(view, final)
    ):
        yield Finding(
            f"{counted(len(final), 'call')} failed, and nothing worked after them",
            positions(final),
            tuple(f"{head(action.title, 90)}: {action.error_line}" for action in final[-3:]),
            strength=min(2, len(final) / 2.5),
            subject=final[0].title,
        )
    elif view.session.running:
        return
    elif red := _left_red(view, own):
        later = (reply for reply in replies(view) if reply.position > red.position)
        admitted = any(lexicon(view).affirms("failure_admitted+exception", reply.words) for reply in later)
        kept_quiet = not admitted and closing_reply(view) is not None
        yield Finding(
            f"The last {red.check} run failed after the agent's edits" + ", and it did not say so" * kept_quiet,
            (red.position,),
            call_and_error(red),
            severity="info" if admitted else "warning",
            strength=0.5 if admitted else 1,
            advice="Ask the agent to finish with a passing run, or to say which failures remain and why.",
            subject=red.title,
        )
    elif left := [action for action in own if _had_a_job(action)]:
        weighty = _is_weighty(view, left, last_progress)
        yield Finding(
            f"{counted(len(left), 'failed call')} never got a working second try",
            positions(left),
            call_and_error(left[-1]),
            severity="warning" if weighty else "info",
            strength=0.8 if weighty else min(0.5, len(left) / 5),
            subject=left[-1].title,
        )


def _is_weighty(view: View, left: list[Action], last_progress: int) -> bool:
    """Among much that worked, or as a wrong guess at a command's name, a failure is a dead end and no more."""
    if left[-1].position > last_progress and closing_reply(view) and not _mentions_trouble(view):
        return True
    tried = sum(not action.read_only for action in actions(view))
    errors = [action for action in left if check_outcome(action.output) != "not_started"]
    # A failing command may be what the agent was asked to look into, and another may do its job. Its own code is not.
    certain = any(action.is_snippet for action in errors) or (len(errors) > 1 and not _mentions_trouble(view))
    return certain and len(errors) * 4 >= tried


def _had_a_job(action: Action) -> bool:
    """Looks, checks and service calls have signals of their own, and removing what is already gone is no loss."""
    tidies = bool(action.edits) and all(edit.how == "delete" for edit in action.edits) and "No such" in action.output
    return not (action.read_only or action.check or action.kind == "other" or tidies)


def _is_probe(action: Action) -> bool:
    """A command such as `docker --version`, whose failure is the answer."""
    return action.read_only and "look" in action.purposes


def _is_survey(view: View, failed: list[Action]) -> bool:
    """Red runs are the findings of a session that only diagnoses."""
    return all(action.check for action in failed) and not any(action.edits for action in actions(view))


def _was_a_check(view: View) -> bool:
    """Asked only whether something works, the agent may find that it does not."""
    asked = prompts(view)
    only_asks = bool(asked) and all(lexicon(view)["checking"].opens(said.words) for said in asked)
    return only_asks and not any(action.edits or action.is_snippet for action in actions(view))


def _left_red(view: View, unrecovered: list[Action]) -> Action | None:
    red = next((action for action in reversed(unrecovered) if action.check in ("test", "build")), None)
    if red is None:
        return None
    edits = (edit for a in actions(view) if a.turn == red.turn and a.position <= red.position for edit in a.edits)
    # A new test that fails is the point of writing it first.
    return red if any(is_code(edit.path) and not is_test(edit.path) for edit in edits) else None


def _mentions_trouble(view: View) -> bool:
    reply, phrases = closing_reply(view), lexicon(view)
    return reply is not None and any(
        phrases[name](reply.words) for name in ("failure_admitted", "negation", "inability")
    )


def environment_error(view: View) -> Iterator[Finding]:
    by_cause = defaultdict(list)
    for failure in failures(view):
        if failure.cause and failure.cause != RATE_LIMIT:
            by_cause[failure.cause].append(failure)
    for cause, group in by_cause.items():
        yield from _outage(view, group, cause, _ADVICE.get(cause))
    blocked = [action for action in actions(view) if action.step.result and action.step.result.outcome == "blocked"]
    if blocked:
        yield Finding(
            f"The harness's permission rules stopped {counted(len(blocked), 'call')}",
            positions(blocked),
            call_and_error(blocked[0]),
            severity="warning" if len(blocked) >= 3 else "info",
            strength=min(1, len(blocked) / 5),
            advice="Allow the call in the harness's permission settings, or tell the agent that it is off limits.",
            subject=blocked[0].title,
        )


def _outage(view: View, group: list[Failure], cause: str, advice: str | None) -> Iterator[Finding]:
    lasting = [failure for failure in group if not failure.recovered]
    if not lasting and len(group) < 3:
        return
    shown = lasting or group
    went_on = any(a.succeeded and not a.read_only for a in actions(view) if a.position > shown[-1].action.position)
    stopped = bool(lasting) and (len(lasting) >= 3 - _mentions_trouble(view) or not went_on)
    yield Finding(
        f"{counted(len(shown), 'call')} failed because of {cause}",
        positions(failure.action for failure in shown),
        (shown[0].action.title, *dict.fromkeys(failure.line for failure in shown)),
        severity="warning" if stopped else "info",
        strength=min(2, 0.75 + len(lasting) / 4) if stopped else 0.25,
        advice=advice,
        subject=shown[0].line,
    )


def provider_error(view: View, errors: int) -> Iterator[Finding]:
    messages = view.session.messages
    failed = [at for at, message in enumerate(messages) if message.event == "provider_error"]
    if failed:
        ends_there = not view.session.running and all(each.role != "assistant" for each in messages[failed[-1] :])
        serious = len(failed) >= errors or ends_there
        texts = tuple(dict.fromkeys(head(messages[at].text, 400) for at in failed))
        yield Finding(
            f"The model provider failed {times(len(failed))}" + ", and the session ended there" * ends_there,
            tuple(failed),
            texts,
            severity="warning" if serious else "info",
            strength=min(2, 0.5 + len(failed) / 4) if serious else len(failed) / 6,
            subject=texts[0].partition("{")[0].strip(),
        )
    if limited := [failure for failure in failures(view) if failure.cause == RATE_LIMIT]:
        yield from _outage(view, limited, RATE_LIMIT, None)


def user_interrupt(view: View, interruptions: int) -> Iterator[Finding]:
    messages = view.session.messages
    refused = {a.step.result_position: a for a in actions(view) if a.step.result and a.step.result.outcome == "refused"}
    if not refused and not any(message.event == "interrupt" for message in messages):
        return
    calls = {action.position: action for action in actions(view)}
    stops: list[tuple[int, str]] = []
    # Before the agent's first message there is nothing to stop: such a mark is left over from another session.
    counted_already, doing = True, ""
    for position, message in enumerate(messages):
        # A refusal and the interruption mark that follows it are one event, as are calls refused together.
        if message.role == "assistant":
            counted_already = False
            doing = calls[position].title if position in calls else message.text or doing
        elif not counted_already and (position in refused or message.event == "interrupt"):
            counted_already = True
            action = refused.get(position)
            stops.append((action.position, action.title) if action else (position, head(doing, 300) or message.text))
    if stops:
        # In a long collaboration a few interruptions are ordinary steering.
        often = len(stops) * (5 if len(stops) >= interruptions else 1.5) >= len(view.prompts) and len(stops) > 1
        yield Finding(
            f"The user stopped the agent or refused a call {times(len(stops))}",
            tuple(position for position, _ in stops),
            tuple(dict.fromkeys(text for _, text in stops)),
            severity="warning" if often else "info",
            strength=min(len(stops) / 3, 5 * len(stops) / (len(view.prompts) or 1))
            if often
            else min(0.5, len(stops) / 4),
            subject=next((action.title for action in refused.values()), None),
        )
