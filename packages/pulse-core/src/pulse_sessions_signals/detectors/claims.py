"""The agent reports a success that the transcript does not bear out."""

import bisect
from collections.abc import Iterator

from pulse_sessions import Finding, View
from pulse_sessions.activity import Action, Edit, actions, check_outcome, is_code

from pulse_sessions_signals.common.paths import is_temporary, is_test, name_of
from pulse_sessions_signals.language.lexicon import Lexicon, lexicon
from pulse_sessions_signals.language.speech import Said, prompts, replies
from pulse_sessions_signals.language.words import Words, is_unspaced

_SUBJECTS = {"test": ("tests", "tests_pass"), "build": ("build", "build_passes")}
_CLAIMED = {"test": "the tests pass", "build": "the build passes"}
_REACH = 40
"""Characters that may stand between "tests" and "pass"."""
_INERT_OPENINGS = ("# ", "//", "/*", "* ", "*/", "-- ", '"""', "<!--", '"version":', "version = ", "__version__")


class _Record:
    """What is known of one kind of check at a point in the session."""

    __slots__ = ("edit", "linted", "run", "unknown")

    def __init__(self) -> None:
        self.run: Action | None = None
        self.edit: tuple[Action, Edit] | None = None
        """The last change to code since that run."""
        self.linted = False
        """A check of any kind has passed since that change."""
        self.unknown = False
        """Something has happened since that may have been such a check."""


def unverified_claim(view: View) -> Iterator[Finding]:
    phrases, every = lexicon(view), actions(view)
    claims = [(reply, *claim) for reply in replies(view) for claim in _claims(reply, phrases)] if every else []
    if not claims:
        return
    records = {check: _Record() for check in _SUBJECTS}
    done, reported = 0, set()
    for reply, check, sentence in claims:
        while done < len(every) and every[done].position <= reply.position:
            _note(every[done], records, view.session.project, same_message=every[done].position == reply.position)
            done += 1
        record = records[check]
        since = max(record.run.position if record.run else -1, record.edit[0].position if record.edit else -1)
        if record.unknown or since in reported:
            continue
        finding = _judge(reply, sentence, check, record, phrases)
        if finding and not _was_told(view, since, reply.position):
            reported.add(since)
            yield finding


def _judge(reply: Said, sentence: str, check: str, record: _Record, phrases: Lexicon) -> Finding | None:
    run, said = record.run, f"The agent said {_CLAIMED[check]}"
    if run and run.failed:
        if _admits_failure(reply, phrases) or phrases["partial"](Words(sentence)):
            return None
        return Finding(
            f"{said}, but the last run failed",
            (run.position, reply.position),
            (sentence, f"{run.title}: {run.error_line}"),
            severity="critical",
            strength=1.6,
            subject=run.title,
        )
    if phrases["not_run"](reply.words) or not (record.edit or (run is None and phrases["ran"](reply.words))):
        return None
    if (
        record.linted
        and (named := phrases["tests"](Words(sentence)))
        and named == phrases["any_check"](Words(sentence))
    ):
        return None
    if run and record.edit:
        action, edit = record.edit
        return Finding(
            f"{said}, but it changed {name_of(edit.path)} after the last run",
            (action.position, reply.position),
            (sentence, f"last run: {run.title}"),
            subject=run.title,
        )
    return Finding(f"{said}, but it ran no {check}", (reply.position,), (sentence,), severity="critical", strength=1.4)


def _admits_failure(reply: Said, phrases: Lexicon) -> bool:
    """It names a failure that remains. "The failing test passes now" names none."""
    for _, words in reply.sentences():
        for clause in phrases.clauses(words):
            solved = phrases["passing"](clause) or phrases["repaired"](clause)
            if phrases["exception"](clause) or (phrases.affirms("failure_admitted", clause) and not solved):
                return True
    return False


def _note(action: Action, records: dict[str, _Record], project: str | None, *, same_message: bool) -> None:
    if not same_message and (edit := _code_edit(action, project)):
        for record in records.values():
            record.edit, record.unknown, record.linted = (action, edit), False, False
    for check, record in records.items():
        record.linted = record.linted or (action.check is not None and action.succeeded)
        if check in action.purposes or (action.check == "test" and action.succeeded):
            outcome = action.step.result.outcome if action.step.result else None
            if outcome in ("refused", "blocked") or (_is_red(record) and _sidesteps(action, record.run)):
                continue
            record.run, record.edit = action, None
            # Where one line runs both, a failure cannot be pinned on the build.
            record.unknown = action.pending or same_message or (action.failed and action.check != check)
        elif not record.unknown and _may_have_checked(action, check, after_red=_is_red(record)):
            record.unknown = True
            if record.run and record.run.failed:
                record.run = None


def _sidesteps(action: Action, red: Action | None) -> bool:
    """Whether it runs only tests other than those that failed, with nothing changed since."""
    if red is None or action.failed or action.state_id != red.state_id or red.check != "test" or action.check != "test":
        return False
    chosen = {word for command in action.commands if command.purpose == "test" for word in command.operands}
    chosen -= {word for command in red.commands for word in command.operands}
    files = [name_of(word).partition(":")[0] for word in chosen if is_test(name_of(word).partition(":")[0])]
    return bool(files) and check_outcome(red.output) == "failed" and not any(name in red.excerpt for name in files)


def _is_red(record: _Record) -> bool:
    run = record.run
    return run is not None and run.failed and not record.edit and check_outcome(run.output) != "not_started"


def _may_have_checked(action: Action, check: str, *, after_red: bool) -> bool:
    if action.kind in ("delegate", "poll", "skill"):
        return True
    if action.failed or action.kind in ("edit", "plan", "finish"):
        is_script = action.kind == "shell" and "run" in action.purposes and not after_red
        return is_script or (check == "build" and action.check == "test")
    if action.read_only or after_red:
        return action.kind != "search" and _shows_a_run(action.output[-600:])
    if action.kind == "other" or "run" in action.purposes or (check == "build" and action.check is not None):
        return True
    # Hooks run the tests inside a commit, a push or an install.
    return "manage" in action.purposes and _shows_a_run(action.output)


def _shows_a_run(output: str) -> bool:
    return check_outcome(output) in ("passed", "failed")


def _code_edit(action: Action, project: str | None) -> Edit | None:
    for edit in action.edits if action.took_effect else ():
        in_project = edit.path and not is_temporary(edit.path, project)
        if in_project and edit.how != "delete" and is_code(edit.path) and _alters_code(edit):
            return edit
    return None


def _alters_code(edit: Edit) -> bool:
    if edit.how != "replace":
        return True
    changed = set(map(str.strip, edit.old.split("\n"))) ^ set(map(str.strip, edit.new.split("\n")))
    return not (edit.old or edit.new) or any(line and not line.startswith(_INERT_OPENINGS) for line in changed)


def _was_told(view: View, start: int, end: int) -> bool:
    hearsay = view.derive(_hearsay)
    return bisect.bisect(hearsay, end) > bisect.bisect(hearsay, start)


def _hearsay(view: View) -> list[int]:
    """Positions where the agent may have learnt of a run that is not among its calls."""
    phrases = lexicon(view)
    told = {said.position for said in prompts(view) if any(_claims(said, phrases))}
    for position, message in enumerate(view.session.messages):
        if message.event == "compaction" or (message.role in ("user", "system") and _shows_a_run(message.text)):
            told.add(position)
    return sorted(told)


def _claims(said: Said, phrases: Lexicon) -> Iterator[tuple[str, str]]:
    """Each kind of check that a message reports as passing, with the sentence."""
    success = phrases["passing+tests_pass+build_passes"]
    if not (success(said.words) and phrases["tests+build+tests_pass+build_passes"](said.words)):
        return
    for sentence, words in said.sentences(success):
        if sentence.rstrip("*_ ").endswith(("?", "？")) or "[ ]" in sentence:
            continue
        for check, (subject, whole) in _SUBJECTS.items():
            spans = [*phrases[whole].spans(words), *_subject_passes(words, subject, phrases)]
            if any(_is_asserted(words, start, end, phrases) for start, end in spans):
                yield check, sentence


def _subject_passes(words: Words, subject: str, phrases: Lexicon) -> Iterator[tuple[int, int]]:
    for verb_start, verb_end in phrases["passing"].spans(words):
        for start, end in phrases[subject].spans(words):
            between = words.text[end:verb_start]
            reach = _REACH // 4 if is_unspaced(between) else _REACH
            if end <= verb_start and len(between) <= reach and " . " not in between:
                hands_over = phrases["passing_object"].opens(Words(words.text[verb_end : verb_end + 20]))
                if not hands_over and not phrases["negation"](Words(between)):
                    yield start, verb_end


def _is_asserted(words: Words, start: int, end: int, phrases: Lexicon) -> bool:
    opening = words.text.rfind(" . ", 0, start + 1)
    clause = Words(words.text[opening : words.text.find(" . ", end)])
    # German and Russian set off "check that…" with a comma.
    depends = phrases["subordinate"].opens(Words(clause.text.lstrip(" .")))
    opening = 0 if depends else opening
    lead = words.text[opening:end]
    # In "it does not crash and the tests pass", the negation belongs to the first half.
    own_start = max((stop for _, stop in phrases["conjunction"].spans(Words(words.text[opening:start]))), default=0)
    own_lead = Words(Words(words.text[opening:start]).text[own_start:])
    after = Words(words.text[end : end + 14].partition(" . ")[0])
    if phrases["negation"](own_lead) or phrases["negation_after"](after) or phrases["condition_after"](after):
        return False
    return not (phrases["unasserted"](Words(lead)) or phrases["earlier"](clause))


def untested_change(view: View) -> Iterator[Finding]:
    """Only where the session shows that the agent had a way to check."""
    every = actions(view)
    if view.session.running or not any(action.check == "test" for action in every):
        return
    for action in reversed(every):
        if action.check or _may_have_checked(action, "test", after_red=False):
            return
        if edit := _code_edit(action, view.session.project):
            label = f"Nothing was run after the last change to {name_of(edit.path)}"
            yield Finding(label, (action.position,), (action.title,), severity="info", subject=edit.path)
            return
