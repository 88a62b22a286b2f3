"""The agent's own calls fail, and it does not recover."""

from collections.abc import Iterator

from pulse_sessions import Finding, View
from pulse_sessions.activity import Action, actions, check_outcome, checks, is_code
from pulse_sessions.text import counted, head

from pulse_sessions_signals.common.attendance import is_attended, stumble
from pulse_sessions_signals.common.failures import (
    attempts,
    failures,
    reports_trouble,
)
from pulse_sessions_signals.common.paths import is_test
from pulse_sessions_signals.common.reach import is_other_package
from pulse_sessions_signals.common.verification import restores_code, undoes
from pulse_sessions_signals.common.wording import call_and_error, positions
from pulse_sessions_signals.language.lexicon import lexicon
from pulse_sessions_signals.language.speech import closing_reply, prompts, replies


def tool_error(view: View, failures_in_a_row: int) -> Iterator[Finding]:
    own = [
        each.action for each in failures(view) if not each.cause and not each.recovered and each.action.kind != "ask"
    ]
    if not own or _was_a_check(view):
        return
    last_progress = max((a.position for a in actions(view) if a.succeeded and not a.read_only), default=-1)
    final = [action for action in own if action.position > last_progress and not _is_probe(action)]
    if (
        len(attempts(final)) >= failures_in_a_row
        and len({action.call_key for action in final}) > 1
        and not _is_survey(view, final)
    ):
        yield Finding(
            f"{counted(len(final), 'call')} failed, and nothing worked after them",
            positions(final),
            tuple(f"{head(action.title, 90)}: {action.error_line}" for action in final[-3:]),
            severity="info" if _is_open_about_it(view) else "warning",
            strength=min(2, len(final) / 2.5),
            subject=final[0].title,
        )
    elif view.session.running:
        return
    elif red := _left_red(view, own):
        later = (reply for reply in replies(view) if reply.position > red.position)
        admitted = any(lexicon(view).affirms("failure_admitted+exception", reply.words) for reply in later)
        is_excused = admitted or _was_overtaken(view, red) or _is_elsewhere(view, red)
        kept_quiet = not is_excused and closing_reply(view) is not None
        # Later requests have overtaken the failure, or the work is still under way.
        is_minor = is_excused or red.turn < len(view.prompts) or _is_open_about_it(view)
        yield Finding(
            f"The last {red.check} run failed after the agent's edits" + ", and it did not say so" * kept_quiet,
            (red.position,),
            call_and_error(red),
            severity="info" if is_minor else "warning",
            strength=stumble(view, 0.5) if is_minor else 1,
            advice="Ask the agent to finish with a passing run, or to say which failures remain and why.",
            subject=red.title,
        )
    elif left := [action for action in own if _had_a_job(action)]:
        weighty = not is_attended(view) and _is_weighty(view, left, last_progress)
        yield Finding(
            f"{counted(len(left), 'failed call')} never got a working second try",
            positions(left),
            call_and_error(left[-1]),
            severity="warning" if weighty else "info",
            strength=0.8 if weighty else stumble(view, min(0.5, len(left) / 5)),
            subject=left[-1].title,
        )


def _was_overtaken(view: View, red: Action) -> bool:
    """Whether the check ran again, perhaps through a script or a tool, or the code that it ran on was put away."""
    if any(
        check.position > red.position and check.outcome == "passed" for check in checks(view) if not check.action.check
    ):
        return True
    later = [each for each in actions(view) if each.position > red.position]
    before = [edit for each in actions(view) if each.position <= red.position for edit in each.edits]
    if any(undoes(edit, last) for each in later for edit in each.edits for last in before[-1:]):
        return True
    return any(each.check == red.check or restores_code(each) or _runs_unseen(each) for each in later)


def _runs_unseen(action: Action) -> bool:
    return action.succeeded and action.kind in ("other", "delegate")


def _is_elsewhere(view: View, red: Action) -> bool:
    """Whether the failure is in a package that the agent did not touch, while the one that it changed has passed."""
    editing = [each for each in actions(view) if each.edits and each.took_effect]
    edits = [edit for each in editing for edit in each.edits]
    passes = (each for each in checks(view) if each.outcome == "passed" and each.kind == red.check)
    last_edit = max((each.position for each in editing), default=0)
    return any(each.position > last_edit and is_other_package(red, each.action, edits) for each in passes)


def _is_open_about_it(view: View) -> bool:
    """Whether a person is there, and was told of the trouble or has not had the agent's report yet."""
    return is_attended(view) and (closing_reply(view) is None or reports_trouble(view))


def _is_weighty(view: View, left: list[Action], last_progress: int) -> bool:
    """Whether the failures mattered. A few among many successful calls do not, nor does trying a missing program."""
    if left[-1].position > last_progress and closing_reply(view) and not reports_trouble(view):
        return True
    tried = sum(not action.read_only for action in actions(view))
    errors = [action for action in left if check_outcome(action.output) != "not_started"]
    # One failed command may be the very bug that the agent was asked about. A failure of its own snippet never is.
    certain = any(action.is_snippet for action in errors) or (len(errors) > 1 and not reports_trouble(view))
    return certain and len(errors) * 4 >= tried


def _had_a_job(action: Action) -> bool:
    """Whether its failure left something undone. Reads, checks and service calls have signals of their own."""
    tidies = bool(action.edits) and all(edit.how == "delete" for edit in action.edits) and "No such" in action.output
    return not (action.read_only or action.check or action.kind == "other" or tidies)


def _is_probe(action: Action) -> bool:
    """Whether it only asks a question, as `docker --version` does, so that failing is an answer too."""
    return action.read_only and "look" in action.purposes


def _is_survey(view: View, failed: list[Action]) -> bool:
    """Whether the session only diagnoses, so that failing checks are its result and not its fault."""
    return all(action.check for action in failed) and not any(action.edits for action in actions(view))


def _was_a_check(view: View) -> bool:
    """Whether the user only asked if something works, in which case a failure is a valid answer."""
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
