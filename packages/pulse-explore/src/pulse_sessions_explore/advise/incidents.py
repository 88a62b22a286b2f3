"""The mishaps of one session, however small: they become problems only by recurring."""

import bisect
import itertools
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import PureWindowsPath
from typing import Literal

import attrs
from pulse_sessions import Analysis, Message, View
from pulse_sessions.activity import Action, actions
from pulse_sessions.scanning import Entry
from pulse_sessions.text import Redactor, head

from pulse_sessions_explore.advise import commands, corrections, errors, remedies
from pulse_sessions_explore.advise.commands import Words
from pulse_sessions_explore.advise.habits import code_commits
from pulse_sessions_explore.digests import Digest, short_hash

Kind = Literal["command", "permission", "correction", "habit"]
PUSHBACK = ("user_correction", "reported_failure")

_STEPS_TO_RECOVER = 5
_MOST_REWORK = 10
_SHOWN = 80
_INTERRUPTIONS = ("[Request interrupted by user", "aborted by user", "Command aborted")
# Nobody objects to these as such, only to what they are given.
_EVERYDAY = ("cat", "head", "tail", "sed", "wc", "printf", "tee")
_MISUSE = ("subcommand", "option", "field")
_OF_ANY_COMMAND = ("glob", "reserved", "hook", "ignored", "protected", "classic_projects", "managed_python")
"""The error says all, so it does not matter which command of a chain ran into it."""


@attrs.frozen
class Incident:
    """All text in it is redacted."""

    kind: Kind
    cause: str
    subject: str
    """The command, tool, sentence or signal."""
    quote: str
    position: int
    event: str
    """Equal in every copy of the session; empty where copies cannot be told."""
    steps: int = 1
    """Model calls that it took up."""
    detail: str = ""
    """What was missing or unknown, the error's signature, or the language of a commit."""
    substitute: str = ""
    """What worked in place of the command's program, or of the unknown name."""
    worked: str = ""
    """The call that then did the job. Never a bypass."""


def incidents_of(view: View, entry: Entry) -> list[Incident]:
    """Failed and refused calls, corrections, and the checks of commits."""
    if not view.session.has_text:
        return []
    redactor, analysis = Redactor(view.session), entry.analysis
    corrected = {at for signal in analysis.signals if signal.name in PUSHBACK for at in signal.messages}
    found = [*_of_actions(view, redactor), *_of_commits(view, analysis)]
    return [*(_redacted(each, redactor) for each in found), *_of_prompts(view, corrected, redactor)]


INCIDENTS = Digest[Incident](
    file="advise.db",
    table="incidents",
    version=10,
    work_out=incidents_of,
    to_json=attrs.asdict,
    from_json=lambda fields: Incident(**fields),
)


def _redacted(incident: Incident, redactor: Redactor) -> Incident:
    detail = redactor.quote(incident.detail)
    return attrs.evolve(
        incident,
        subject=redactor.quote(incident.subject),
        quote=redactor.quote(incident.quote, 300),
        detail=errors.signature(detail) if incident.cause == "error" else detail,
        substitute=redactor.quote(incident.substitute),
        worked=redactor.quote(incident.worked, 2 * _SHOWN),
    )


def _event(message: Message, part: str) -> str:
    known = message.id or message.timestamp
    return short_hash(known, part) if known else ""


def _of_actions(view: View, redactor: Redactor) -> Iterator[Incident]:
    every, written = actions(view), set[str]()
    for number, action in enumerate(every):
        written.update(PureWindowsPath(edit.path).name for edit in action.edits)
        if not (result := action.step.result) or not (action.failed or result.outcome != "ok"):
            continue
        event = _event(view.session.messages[action.position], action.step.call.id)
        blank = Incident("command", "", "", "", action.position, event)
        later = every[number + 1 : number + 1 + _STEPS_TO_RECOVER]
        if result.outcome in ("refused", "blocked"):
            subject = _denied(action, result, view.session.project)
            # A call that was let through later was only turned down for the moment.
            if subject and not (result.outcome == "refused" and _ran_later(subject, every[number + 1 :])):
                said = f"{redactor.quote(action.title, _SHOWN)} → {redactor.quote(result.text, 120)}"
                yield attrs.evolve(blank, kind="permission", cause=result.outcome, subject=subject, quote=said)
        elif action.kind == "skill":
            yield from _unknown_skill(action, later, blank)
        elif action.command_line and (cause := errors.cause_of(action.output)):
            if cause.kind == "program" and _was_installed(cause.subject, later):
                continue
            yield from _failed_command(action, cause, later, written, blank, redactor)


def _failed_command(
    action: Action,
    cause: errors.Cause,
    later: Sequence[Action],
    written: Collection[str],
    blank: Incident,
    redactor: Redactor,
) -> Iterator[Incident]:
    parsed = commands.simple_commands(action.command_line)
    words = _culprit(parsed, cause)
    remedy = remedies.remedy(words, cause, later) if words else remedies.Remedy()
    script = commands.script_of(words) if words else None
    if cause.kind in _OF_ANY_COMMAND:
        subject = "" if cause.kind == "hook" and "commit" not in action.command_line else cause.kind
    elif cause.kind in _MISUSE:
        subject = "" if script is not None else _misused(words, cause)
    elif cause.kind == "program":
        is_probe = "--version" in action.command_line and commands.only_looks(parsed)
        subject = "" if is_probe else cause.subject
    elif not words or commands.only_looks(parsed) or (cause.kind == "error" and commands.fails_by_its_input(words)):
        subject = ""
    else:
        # What the agent's own script lacks is its bug, unless another launcher cured it.
        is_own_bug = cause.kind in ("module", "variable") and (script == "" or script in written)
        subject = "" if is_own_bug and not remedy.substitute else commands.stem(words)
    if subject:
        # A long `cd` or assignment would be all that is seen.
        shown = " ".join(words) if words and len(action.command_line) > _SHOWN else action.command_line
        yield attrs.evolve(
            blank,
            kind="permission" if cause.kind == "permission" else "command",
            cause=cause.kind,
            subject=subject,
            quote=f"{redactor.quote(shown, _SHOWN)} → {cause.line}",
            detail=cause.subject,
            substitute=remedy.substitute,
            worked=remedy.worked,
        )


def _misused(words: Words, cause: errors.Cause) -> str:
    """The program and its subcommands, up to the word that it did not know."""
    if cause.kind == "option" and (named := re.match(r"([a-z][\w-]{0,30}): (?:invalid|illegal|unrec)", cause.line)):
        return named[1]
    if not words or (cause.kind == "subcommand" and cause.subject not in words):
        return ""
    verbs = itertools.takewhile(lambda word: word != cause.subject and re.fullmatch("[a-z][a-z-]*", word), words[1:3])
    return " ".join((words[0], *verbs))


def _culprit(parsed: list[Words], cause: errors.Cause) -> Words:
    """The only command that can have failed, or the one that the error names; else nothing."""
    if cause.kind in (*_MISUSE, "target") and (users := [words for words in parsed if cause.subject in words[1:]]):
        return users[0]
    if len({commands.stem(words) for words in parsed}) == 1:
        return parsed[0]
    named = [words for words in parsed if words[0] == cause.subject or cause.line.startswith(f"{words[0]}:")]
    if cause.kind in ("glob", "ignored", "field"):
        mark = cause.subject or cause.line.rpartition(": ")[2]
        named = [words for words in parsed if any(mark in word for word in words)][:1]
    # `cat` only writes the script that the next command runs.
    acting = named or [words for words in parsed if words[0] != "cat" and not commands.only_looks([words])]
    return acting[0] if len({commands.stem(words) for words in acting}) == 1 else ()


def _unknown_skill(action: Action, later: Sequence[Action], blank: Incident) -> Iterator[Incident]:
    if unknown := re.search(r"Unknown skill: ([\w:-]{1,60})", action.output[:300]):
        loaded = (each for each in later if each.kind == "skill" and each.succeeded)
        names = (value for each in loaded for value in each.step.call.arguments.values() if isinstance(value, str))
        right = next((name for name in names if remedies.is_respelling(unknown[1], name)), "")
        yield attrs.evolve(blank, cause="skill", subject=unknown[1], quote=unknown[0], substitute=right, worked=right)


def _denied(action: Action, result: Message, project: str | None) -> str:
    """What was not allowed, as narrowly as a rule would name it; empty if that is unknown."""
    if result.text.startswith(_INTERRUPTIONS):
        return ""
    parsed = commands.simple_commands(action.command_line)
    if len(parsed) == 1:  # In a chain, the culprit is unknown.
        is_generic = commands.script_of(parsed[0]) == "" or commands.only_looks(parsed) or parsed[0][0] in _EVERYDAY
        return " ".join(parsed[0]) if is_generic else commands.stem(parsed[0])
    # Turning down one edit or plan is a verdict on it, not on the tool or the file.
    if action.kind in ("read", "search", "edit") and result.outcome == "blocked" and action.paths:
        return f"{action.step.call.name} {action.paths[0].removeprefix(f'{project}/')}"
    return action.step.call.name if action.kind in ("web", "other", "lookup") else ""


def _ran_later(subject: str, later: Sequence[Action]) -> bool:
    return any(each.succeeded and (subject in each.command_line or subject == each.step.call.name) for each in later)


def _was_installed(program: str, later: Sequence[Action]) -> bool:
    """Whether a missing program was installed in the same session, so that it is missing no more."""
    installs = (each.command_line for each in later if each.succeeded and "install" in each.command_line)
    return any(program in line.split() for line in installs)


def _of_commits(view: View, analysis: Analysis) -> Iterator[Incident]:
    """Commits of code without a check, and for the others the check: it shows what this project runs."""
    for commit, language, check in code_commits(analysis.commits, actions(view)):
        event = _event(view.session.messages[commit.position], f"commit {commit.subject}")
        reason = "the code changed after the last check" if commit.checks == "stale" else "no check had run"
        said = f"{commit.subject} → {reason}"
        blank = Incident("habit", "unchecked", "commit", said, commit.position, event, detail=language)
        if commit.checks in ("none", "stale"):
            yield blank
        elif commit.checks == "passed":
            yield attrs.evolve(blank, cause="checked", substitute=check)


def _of_prompts(view: View, corrected: Collection[int], redactor: Redactor) -> Iterator[Incident]:
    messages = view.session.messages
    if view.session.interactive is False:
        return
    answers = [position for position, message in enumerate(messages) if message.role == "assistant"]
    ends = [*(prompt.position for prompt in view.prompts[2:]), len(messages)]
    for prompt, end in zip(view.prompts[1:], ends, strict=False):
        is_correction = prompt.position in corrected
        rework = bisect.bisect(answers, end) - bisect.bisect(answers, prompt.position) if is_correction else 1
        # Redacted whole, since a secret may span what looks like two sentences.
        for sentence in corrections.sentences(redactor.text(head(prompt.text, 2000)), is_correction=is_correction):
            text = redactor.quote(sentence, 240)
            event = _event(messages[prompt.position], text)
            yield Incident("correction", "typed", text, text, prompt.position, event, max(1, min(rework, _MOST_REWORK)))
