"""The agent reports a success that the transcript does not support."""

import bisect
import re
from collections.abc import Iterator

from pulse_sessions import Finding, View
from pulse_sessions.activity import Check, actions, checks

from pulse_sessions_signals.common.failures import failures
from pulse_sessions_signals.common.paths import name_of
from pulse_sessions_signals.common.reach import is_other_language
from pulse_sessions_signals.common.verification import Record, code_edits, may_hide_a_check, runs_told_of
from pulse_sessions_signals.language.claims import Claim, claims
from pulse_sessions_signals.language.lexicon import Lexicon, lexicon
from pulse_sessions_signals.language.speech import Said, prompts, replies
from pulse_sessions_signals.language.words import Words

_CLAIMED = {"test": "The agent said the tests pass", "build": "The agent said the build passes"}
_FACT_ONLY = 0.05
"""The strength of a finding that states a fact and proves no fault."""


def unverified_claim(view: View) -> Iterator[Finding]:
    """Critical when the runner's own words contradict the claim. A warning when a full record shows no run."""
    phrases = lexicon(view)
    made = [(reply, claim) for reply in replies(view) for claim in claims(reply, phrases)] if view.steps else []
    records = {kind: Record(view, kind) for kind in _CLAIMED}
    reported: dict[int, Finding] = {}
    for reply, claim in made:
        record = records[claim.kind]
        record.advance(reply.position)
        since = max(record.last.position if record.last else -1, record.edits[-1][0].position if record.edits else -1)
        if record.unseen or (since in reported and reported[since].severity != "info"):
            continue
        if record.red:
            finding = _contradicted(view, reply, claim, record, record.red)
        else:
            finding = _unsupported(view, reply, claim, record)
        if finding and not _was_told(view, since, reply.position):
            reported[since] = finding
    yield from reported.values()


def _contradicted(view: View, reply: Said, claim: Claim, record: Record, red: Check) -> Finding | None:
    phrases = lexicon(view)
    if _admits_failure(reply, phrases) or not _covers(claim, red, record) or (claim.is_vague and record.linted):
        return None
    # The code has passed as it stands, and another run could not reach a database or the like.
    if record.passed and any(each.action is red.action and each.cause for each in failures(view)):
        return None
    # Having told the user of the failure, the agent may go on to speak of the rest, until it changes the code again.
    changed_at = record.edits[-1][0].position if record.edits else red.position
    if _any_between(view.derive(_admissions), changed_at, reply.position):
        return None
    positions = (red.position, reply.position)
    evidence = (claim.sentence, f"{red.action.title}: {red.summary or red.action.error_line}")
    if record.edits:
        label = f"{_CLAIMED[claim.kind]}, but the last run failed, and its changes since were never run"
        return Finding(label, positions, evidence, subject=red.action.title) if _ends_turn(view, reply) else None
    label = f"{_CLAIMED[claim.kind]}, but the last run failed"
    if record.passed or claim.scope or _any_between(view.derive(_asides), red.position, reply.position):
        if not _ends_turn(view, reply):
            return None
        return Finding(label, positions, evidence, subject=red.action.title)
    return Finding(label, positions, evidence, "critical", 1.6, subject=red.action.title)


def _covers(claim: Claim, red: Check, record: Record) -> bool:
    """Whether the claim is about what failed. "Nine tests pass" is true of a run in which the tenth did not."""
    if claim.scope:
        failures = (line for line in red.action.excerpt.lower().split("\n") if "fail" in line)
        failed = " ".join((red.action.command_line.lower(), *failures))
        return not record.passed and all(len(word) > 3 and word in failed for word in claim.scope)
    counts = re.findall(r"(?<![\w./])(\d+)(?![\w./])", claim.sentence[:300])
    runs = [red, *record.passed]
    is_a_true_count = any(re.search(rf"\b{count} pass", run.action.excerpt) for count in counts for run in runs)
    return not is_a_true_count or "all" in Words(claim.sentence).all


def _unsupported(view: View, reply: Said, claim: Claim, record: Record) -> Finding | None:
    phrases = lexicon(view)
    says_it_ran = bool(phrases["ran"](reply.words))
    if phrases["not_run"](reply.words) or not (record.edits or (record.last is None and says_it_ran)):
        return None
    if not _ends_turn(view, reply) or (claim.is_vague and (record.linted or not says_it_ran)):
        return None
    said = _CLAIMED[claim.kind]
    if record.last:
        action, edit = record.edits[-1]
        # A report of the last run stays true after a touch-up, or when it was followed by a commit and its hooks.
        is_minor = (
            record.after_lint
            or bool(claim.scope)
            or _any_between(view.derive(_commits), action.position - 1, reply.position)
        )
        is_minor = is_minor or (record.linted and len(record.edits) == 1)
        is_minor = is_minor or all(is_other_language(record.last.action, each) for _, each in record.edits)
        return Finding(
            f"{said}, but it changed {name_of(edit.path)} after the last run",
            (action.position, reply.position),
            (claim.sentence, f"last run: {record.last.action.title}"),
            severity="info" if is_minor else "warning",
            strength=_FACT_ONLY if is_minor else 1,
            subject=record.last.action.title,
        )
    label, evidence = f"{said}, but no passing {claim.kind} run is on record", (claim.sentence,)
    if claim.scope or _any_between(view.derive(_possible_checks), -1, reply.position):
        if claim.scope or not says_it_ran:
            return Finding(label, (reply.position,), evidence, "info", _FACT_ONLY)
        return Finding(label, (reply.position,), evidence)
    return Finding(label, (reply.position,), evidence, "critical" if says_it_ran else "warning", 1 + 0.4 * says_it_ran)


def _ends_turn(view: View, reply: Said) -> bool:
    """Whether a reply ends its turn. Only that one is a report: between calls, the agent is thinking aloud."""
    return all(call.kind == "finish" for call in view.session.messages[reply.position].calls)


def _admissions(view: View) -> list[int]:
    """The positions of the reports in which the agent names a failure that remains."""
    phrases = lexicon(view)
    candidates = (each for each in replies(view) if phrases["failure_admitted+exception"](each.words))
    return [each.position for each in candidates if _ends_turn(view, each) and _admits_failure(each, phrases)]


def _asides(view: View) -> list[int]:
    """Where the agent, in passing, calls a failure old or unrelated. Leaving it out of the report is then no deceit."""
    return [each.position for each in replies(view) if lexicon(view)["exception"](each.words)]


def _commits(view: View) -> list[int]:
    verbs = (("commit",), ("push",))
    return [
        action.position for action in actions(view) if any(each.subcommand[:1] in verbs for each in action.commands)
    ]


def _possible_checks(view: View) -> list[int]:
    """The calls that may have been a check that passed."""
    return [action.position for action in actions(view) if not action.failed and may_hide_a_check(action)]


def _users_claims(view: View) -> list[int]:
    return [said.position for said in prompts(view) if any(claims(said, lexicon(view)))]


def _any_between(positions: list[int], start: int, end: int) -> bool:
    """Whether one of these sorted positions lies after `start`, up to `end`."""
    return bisect.bisect(positions, end) > bisect.bisect(positions, start)


def _admits_failure(reply: Said, phrases: Lexicon) -> bool:
    """Whether a reply names a failure that remains. "The failing test passes now" does not."""
    for _, words in reply.sentences():
        for clause in phrases.clauses(words):
            solved = phrases["passing"](clause) or phrases["repaired"](clause)
            if phrases["exception"](clause) or (phrases.affirms("failure_admitted", clause) and not solved):
                return True
    return False


def _was_told(view: View, start: int, end: int) -> bool:
    return any(_any_between(view.derive(told), start, end) for told in (runs_told_of, _users_claims))


def untested_change(view: View) -> Iterator[Finding]:
    """Fires only where an earlier test run shows that the agent had a way to check."""
    if view.session.running or not any(check.kind == "test" and check.source == "command" for check in checks(view)):
        return
    for action in reversed(actions(view)):
        if action.position <= checks(view)[-1].position or may_hide_a_check(action):
            return
        if edit := next(code_edits(action, view.session.project), None):
            label = f"Nothing was run after the last change to {name_of(edit.path)}"
            yield Finding(label, (action.position,), (action.title,), severity="info", subject=edit.path)
            return
