"""The agent goes round in circles with its tools."""

import bisect
import itertools
from collections import defaultdict
from collections.abc import Iterator

from pulse_sessions import Finding, View
from pulse_sessions.activity import Action, actions, is_code
from pulse_sessions.text import counted, head

from pulse_sessions_signals.common.attendance import stumble
from pulse_sessions_signals.common.consent import wants_repeats
from pulse_sessions_signals.common.failures import attempts as separate_attempts
from pulse_sessions_signals.common.failures import failures, missed_its_text
from pulse_sessions_signals.common.paths import is_scratch, is_temporary, name_of
from pulse_sessions_signals.common.wording import call_and_error, positions, times
from pulse_sessions_signals.language.words import Words, overlap

_STATUS_PROGRAMS = (
    "gh",
    "glab",
    "kubectl",
    "docker",
    "docker-compose",
    "systemctl",
    "squeue",
    "pg_isready",
    "nc",
    "ps",
)
_STATUS_WORDS = ("status", "poll", "wait", "health", "ready", "progress", "snapshot", "screenshot")
_UNSETTLED = ("pending", "in_progress", "in progress", "running", "queued", "starting", "waiting", "creating")
_PATIENCE = 2
"""How many more tries are reasonable when the environment is at fault."""


def retry_loop(view: View, attempts: int) -> Iterator[Finding]:
    external = {id(failure.action) for failure in failures(view) if failure.cause}
    for run in view.derive(_unchanged_runs):
        failed = [action for action in run if action.failed]
        if len(failed) < attempts or failed[0].kind == "edit":
            continue
        # A question tool fails when the harness has nobody to ask.
        outside = id(failed[0]) in external or failed[0].kind == "ask"
        if outside and (len(failed) < attempts + _PATIENCE or run[-1].succeeded):
            continue
        if not _is_polling(view, run) and len(failed) >= len(run) - 1 and not wants_repeats(view, run[0].position):
            yield Finding(
                f"The same call failed {len(failed)} times with nothing changed in between",
                positions(failed[outside:]),
                call_and_error(failed[-1]),
                strength=min(1.75, 1 + (len(failed) - attempts) / 4),
                subject=failed[0].title,
            )


def tool_repetition(view: View, repeats: int) -> Iterator[Finding]:
    for run in view.derive(_unchanged_runs):
        by_output = defaultdict(list)
        for action in run:
            if action.succeeded and action.kind not in ("plan", "finish", "ask"):
                by_output[action.output].append(action)
        same = max(by_output.values(), key=len, default=[])
        if len(same) >= max(2, repeats - 1) and not _is_polling(view, run) and same[0].check != "test":
            if wants_repeats(view, run[0].position):
                continue
            # Running a build again to be sure of it wastes seconds, and is no loop until it goes on and on.
            is_stuck = len(same) >= (2 * repeats if same[0].check else repeats)
            yield Finding(
                f"The same call returned the same result {len(same)} times with nothing changed in between",
                positions(same[1:]),
                (same[0].title,),
                severity="warning" if is_stuck else "info",
                strength=min(2, (len(same) - 1) / 4) if is_stuck else stumble(view, (len(same) - 1) / 4),
                subject=same[0].title,
            )


def _unchanged_runs(view: View) -> list[list[Action]]:
    """Groups of equal calls between which nothing changed."""
    runs = defaultdict(list)
    compactions = (message.event == "compaction" for message in view.session.messages)
    context = list(itertools.accumulate(compactions))
    for action in actions(view):
        # A source that drops arguments makes all calls of a tool look equal.
        if action.step.call.arguments:
            runs[action.state_id, context[action.position], action.call_key].append(action)
    return [each for run in runs.values() if len(run) > 1 and len(each := separate_attempts(run)) > 1]


def _is_polling(view: View, run: list[Action]) -> bool:
    first = run[0]
    if first.check:
        return False
    if first.kind == "poll" or "wait" in first.purposes or first.state_id in view.derive(_states_with_waits):
        return True
    programs = {command.program for command in first.commands}
    asks_status = (
        "git" not in programs
        and "read" not in first.purposes
        and any(word in first.title.lower() for word in _STATUS_WORDS)
    )
    watches = first.kind in ("shell", "lookup", "other", "web") and (asks_status or "tail" in programs)
    unsettled = first.kind != "read" and any(word in first.output[:300].lower() for word in _UNSETTLED)
    settles = run[-1].succeeded and run[-1].output != first.output
    if first.failed:
        came_up = settles or id(run[-1]) in view.derive(_made_good)
        return (came_up and (watches or "curl" in programs)) or (
            unsettled and not programs.isdisjoint(_STATUS_PROGRAMS)
        )
    return watches or settles or (unsettled and "read" not in first.purposes)


def _made_good(view: View) -> set[int]:
    """Failed calls that worked when they were made once more, as the very next call."""
    pairs = itertools.pairwise(actions(view))
    return {
        id(action) for action, then in pairs if action.failed and then.succeeded and then.call_key == action.call_key
    }


def _states_with_waits(view: View) -> set[int]:
    return {action.state_id for action in actions(view) if action.kind == "poll" or "wait" in action.purposes}


def edit_thrash(view: View, failed_edits: int, reversals: int) -> Iterator[Finding]:
    by_file = defaultdict(list)
    for action in actions(view):
        for path in dict.fromkeys(edit.path for edit in action.edits if edit.path):
            by_file[action.turn, path].append(action)
    for (_, path), edits in by_file.items():
        if len(edits) < 2:
            continue
        streaks = itertools.groupby(edits, lambda action: action.kind == "edit" and missed_its_text(action))
        failed = max((separate_attempts(streak) for missed, streak in streaks if missed), key=len, default=[])
        if len(failed) >= failed_edits:
            yield Finding(
                f"{counted(len(failed), 'edit')} in a row to {name_of(path)} failed",
                positions(failed),
                call_and_error(failed[-1]),
                strength=min(1.75, len(failed) / 4) * (1 if failed[-1] is edits[-1] else 0.6),
                advice="Have the agent read the file again after an edit fails, and copy the text to replace from it.",
                subject=path,
            )
        undone = _reversals(edits, path)
        if len(undone) >= reversals and not is_scratch(path) and not _proves_a_test(view, undone, reversals):
            yield Finding(
                f"Edits to {name_of(path)} went back to an earlier version {times(len(undone))}",
                positions(action for action, _ in undone),
                tuple(dict.fromkeys(change for _, change in undone)),
                strength=min(1.75, (len(undone) + 1) / 3),
                subject=path,
            )


def _reversals(edits: list[Action], path: str) -> list[tuple[Action, str]]:
    """The edits that brought an earlier version back, at the place in the file that has most of them."""
    place_of: dict[str, int] = {}
    returns = defaultdict(list)
    content = ""
    for action in edits:
        for edit in action.edits if action.took_effect else ():
            old, new = edit.old.strip() if edit.how == "replace" else content, edit.new.strip()
            if edit.path != path or old == new:
                continue
            content = new if edit.how != "replace" else ""
            if old and new:
                place = place_of.setdefault(old, len(place_of))
                if place_of.get(new) == place:
                    returns[place].append((action, _difference(old, new)))
                place_of[new] = place
    return max(returns.values(), key=len, default=[])


def _proves_a_test(view: View, undone: list[tuple[Action, str]], reversals: int) -> bool:
    """Whether the agent took a fix out and put it back, to show that a test catches the bug."""
    start = bisect.bisect(actions(view), undone[-1][0].position, key=lambda action: action.position)
    checks = (action for action in actions(view)[start : start + 5] if action.check)
    return len(undone) == reversals == 2 and next((action.succeeded for action in checks), False)


def _difference(old: str, new: str) -> str:
    pairs = itertools.zip_longest(old.split("\n"), new.split("\n"), fillvalue="")
    before, after = next((pair for pair in pairs if pair[0] != pair[1]), ("", ""))
    return f"{head(before.strip(), 90)} → {head(after.strip(), 90)}"


def trial_and_error(view: View, rounds: int) -> Iterator[Finding]:
    reworked = defaultdict(list)
    runs, edited_at = 0, dict[tuple[int, str], int]()
    for action in actions(view):
        for path in dict.fromkeys(edit.path for edit in action.edits if edit.how != "delete" and action.took_effect):
            if edited_at.get((action.turn, path), runs) < runs and is_code(path) and not is_temporary(path):
                reworked[action.turn, path].append(action)
            edited_at[action.turn, path] = runs
        runs += bool(action.check or "run" in action.purposes)
    for (_, path), edits in reworked.items():
        if len(edits) >= rounds:
            yield Finding(
                f"{name_of(path)} was changed, tried and changed again {times(len(edits))} for one request",
                positions(edits),
                (edits[-1].title,),
                severity="info",
                strength=(len(edits) - rounds + 1) / 4,
                subject=path,
            )


def repeated_search(view: View, similarity: float) -> Iterator[Finding]:
    recent: list[tuple[Action, frozenset[str]]] = []
    again: list[tuple[Action, Action]] = []
    for action in actions(view):
        if action.kind == "web" and (query := _query(action)):
            terms = Words(query).terms()
            alike = (old for old, seen in recent if _came_before(old, action) and overlap(terms, seen) >= similarity)
            if earlier := next(alike, None):
                again.append((earlier, action))
            recent = [*recent[-7:], (action, terms)]
    if again:
        searches = sum(action.kind == "web" for action in actions(view))
        in_vain = any(_brings_nothing_new(earlier, later) for earlier, later in again[:3])
        is_stuck = in_vain or (len(again) >= 2 and len(again) * 3 >= searches)
        # In coding, similar queries are normal, so they matter only if searching is at least half of the work.
        is_the_task = view.task_type != "coding" or searches * 2 >= len(actions(view))
        yield Finding(
            f"{counted(len(again), 'search', 'searches')} only reworded an earlier one"
            + ", and brought back much the same" * in_vain,
            positions(later for _, later in again),
            tuple(dict.fromkeys(_query(action) for pair in again for action in pair)),
            severity="warning" if is_stuck and is_the_task else "info",
            strength=len(again) / 2 if is_the_task else stumble(view, 0.1),
            subject=_query(again[0][0]),
        )


def _came_before(earlier: Action, later: Action) -> bool:
    """Whether the agent had the earlier result, for the same request, when it made the later call."""
    return earlier.turn == later.turn and earlier.position < later.position


def _brings_nothing_new(earlier: Action, later: Action) -> bool:
    old, new = (Words(head(action.output, 6000)).terms() for action in (earlier, later))
    return len(new) >= 30 and len(new - old) < len(new) / 2


def _query(action: Action) -> str:
    for name, value in action.step.call.arguments.items():
        if name == "q" or "quer" in name:
            return head(" ".join(map(str, value)) if isinstance(value, list) else str(value), 300)
    return ""
