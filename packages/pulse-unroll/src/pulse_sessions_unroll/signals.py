"""Slow steps, high cost and idle skills."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from pulse_sessions import CannotLook, Finding, Step, View
from pulse_sessions.activity import Action, actions
from pulse_sessions.loading import as_name, as_text

_MODEL = "model"
_WAITING_KINDS = ("ask", "poll", "delegate")
_KINDS_WITHOUT_APPROVAL = ("read", "search")
"""Harnesses seldom ask the user before these, so the time between two messages is the tool's own."""
_EDGE = 2000
_LONG_WORK = (
    r"(?<![a-z])(?:(?:py|unit|c|vi|doc|next)?tests?|r?specs?|checks?|bench(?:marks?)?|(?:es|py)?lint|tox|nox|jest|mocha"
    r"|phpunit|playwright|cypress|mypy|tsc|clippy|(?:re|ms|xcode)?build|compile|c?make|ninja|bazel|gradlew?|mvnw?|sbt"
    r"|cargo|dotnet|gcc|g\+\+|clang|rustc|javac|webpack|vite|install|sync|ci|clone|pull|push|download|docker|podman"
    r"|apt|brew|terraform|deploy|migrate|train|sleep|wait|watch)(?![a-z])"
)
_QUICK_PROGRAMS = r"\s*(?:ls|cat|head|tail|grep|rg|find|wc|stat)\s[^;&\n]*"
_LONG_WORK_OUTPUT = (
    r"\b\d{1,9} (?:passed|failed|passing|failing|tests?)\b|\btest result:|\btests?: |\bcompil(?:ing|ed)\b"
    r"|\bbuil(?:ding|t|d (?:succe|fail|complete|finished))|\binstall(?:ing|ed)\b|\badded \d{1,9} packages"
)


class _Timed(NamedTuple):
    position: int
    duration_ms: float
    what: str
    action: Action | None = None


def latency_regression(view: View, limit_ms: float, any_session: bool) -> Iterator[Finding]:
    """Finds model and tool calls that took longer than the limit, with one finding for each tool."""
    if not (view.session.recorded_trace or any_session):
        return
    if not (timed := list(_timed(view))):
        raise CannotLook("the source records no timing")
    slow = defaultdict[tuple[str, bool], list[_Timed]](list)
    for each in timed:
        if each.duration_ms > limit_ms and not (each.action and _takes_time_by_nature(each.action)):
            may_be_a_build = each.action is not None and each.action.kind == "shell" and not _code_run_by(each.action)
            slow[each.what, may_be_a_build].append(each)
    for (what, may_be_a_build), steps in slow.items():
        steps.sort(key=lambda each: -each.duration_ms)
        longest = f"{steps[0].duration_ms / 1000:.1f} s"
        label = (
            f"A {what} call took {longest}" if len(steps) == 1 else f"{len(steps)} {what} calls took up to {longest}"
        )
        yield Finding(
            label + ", running a command that was not recorded" * may_be_a_build,
            tuple(each.position for each in steps),
            tuple(_slow_evidence(view, each, limit_ms) for each in steps[:3]),
            severity="info" if may_be_a_build else "warning",
            strength=0 if may_be_a_build else 1 + (len(steps) - 1) / 4,
            subject=what,
        )


def _timed(view: View) -> Iterator[_Timed]:
    for position, message in enumerate(view.session.messages):
        took = message.duration_ms
        if took is None and message.role == "assistant":
            took = _since_previous(view, position)
        if took is not None and message.role in ("assistant", "system"):
            yield _Timed(position, took, _MODEL)
    for action in actions(view):
        step = action.step
        if step.result and step.result_position is not None:
            took = step.result.duration_ms
            if took is None and step.call.kind in _KINDS_WITHOUT_APPROVAL:
                took = _since_previous(view, step.result_position)
            if took is not None:
                name = "tool" if step.call.name == "unknown" else step.call.name
                yield _Timed(step.result_position, took, name, action)


def _since_previous(view: View, position: int) -> float | None:
    """Milliseconds since the message before. None for a trace, whose times only say when a step was logged."""
    if view.session.recorded_trace or not position:
        return None
    previous, message = view.session.messages[position - 1 : position + 1]
    is_continued = previous.role in ("user", "tool") or bool(previous.calls and message.role == "tool")
    if not (is_continued and previous.timestamp and message.timestamp):
        return None
    return (message.timestamp - previous.timestamp) * 1000


def _takes_time_by_nature(action: Action) -> bool:
    """Builds, tests, downloads and waits are slow without anything being wrong."""
    step = action.step
    if step.call.kind in _WAITING_KINDS or (step.result and step.result.outcome in ("refused", "blocked")):
        return True
    if step.call.kind != "shell":
        return step.call.kind == "other" and re.search(_LONG_WORK, step.call.name.lower()) is not None
    command, output = _code_run_by(action)[:_EDGE].lower(), step.result.text if step.result else ""
    if re.fullmatch(_QUICK_PROGRAMS, command) and "|" not in command:
        return False
    edges = f"{output[:_EDGE]}\n{output[-_EDGE:]}".lower()
    return bool(re.search(_LONG_WORK, command) or re.search(_LONG_WORK_OUTPUT, edges))


def _code_run_by(action: Action) -> str:
    return as_text(action.step.call.arguments["code"]) if action.is_snippet else action.command_line


def _slow_evidence(view: View, timed: _Timed, limit_ms: float) -> str:
    said = (
        as_text(dict(timed.action.step.call.arguments) or None)
        if timed.action
        else view.session.messages[timed.position].text
    )
    return f"{timed.duration_ms:,.0f} ms, over the limit of {limit_ms:,.0f}" + (f": {said}" if said else "")


def cost_anomaly(view: View, limit_usd: float, brainstorm_limit_usd: float, any_session: bool) -> Iterator[Finding]:
    """Finds a session that cost more than the limit for its kind of task."""
    if not (view.session.recorded_trace or any_session):
        return
    if view.cost_usd is None:
        raise CannotLook("the source records no cost")
    limit = brainstorm_limit_usd if view.task_type == "brainstorm" else limit_usd
    if view.cost_usd > limit:
        tokens = sum(each.input_tokens + each.cache_read_tokens + each.output_tokens for each in view.session.usage)
        yield Finding(
            f"The session cost ${view.cost_usd:,.2f}, over the ${limit:,.2f} limit for a {view.task_type} task",
            (),
            (f"${view.cost_usd:,.4f} on {view.session.model}" + f" for {tokens:,} tokens" * bool(tokens),),
        )


def skill_deadweight(view: View) -> Iterator[Finding]:
    """Finds skills that were loaded and never used. It is a warning only if the user then corrected the agent."""
    loads = [step for step in view.steps if step.call.kind == "skill"]
    if not (loads or view.session.skills):
        return
    last_work = max((step.position for step in view.steps if step.call.kind != "skill"), default=-1)
    replies = (at for at, each in enumerate(view.session.messages) if each.role == "assistant" and not each.calls)
    last_reply = max(replies, default=-1)
    for name, position in _loaded_at(view, loads).items():
        if last_work < position < last_reply:
            corrections = _correction_of_turn(view, position)
            yield Finding(
                f"Skill '{name}' was loaded, and no work followed" + " but a correction" * bool(corrections),
                (position, *(each.messages[0] for each in corrections)),
                (f"loaded {name}", *(text for each in corrections for text in each.evidence)),
                severity="warning" if corrections else "info",
                strength=len(corrections),
                subject=name,
            )


def _loaded_at(view: View, loads: list[Step]) -> dict[str, int]:
    """Where the agent loaded each skill. Leaves out those that failed to load or that the user invoked."""
    names = [
        next(filter(None, (as_name(step.call.arguments.get(key)) for key in ("skill", "name", "command"))), None)
        for step in loads
    ]
    loaded_at: dict[str | None, int] = {}
    for name, step in zip(names, loads, strict=True):
        if step.result and step.result.outcome == "ok":
            loaded_at.setdefault(name, step.position)
    found = {name: position for name, position in loaded_at.items() if name}
    if view.session.recorded_trace:
        # A trace lists what the agent loaded, but may lack the call or its arguments.
        found |= {name: loaded_at.get(None, 0) for name in view.session.skills if name not in names}
    return found


def _correction_of_turn(view: View, position: int) -> list[Finding]:
    """The correction in the user's next prompt after this message, if any. Later prompts are about other work."""
    answer = next((prompt.position for prompt in view.prompts if prompt.position > position), None)
    return [each for each in view.corrections if each.messages[:1] == (answer,)][:1]
