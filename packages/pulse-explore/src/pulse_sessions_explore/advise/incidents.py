"""The mishaps of one session, however small: they become problems only by recurring."""

import bisect
import hashlib
import re
from collections.abc import Collection, Iterator
from pathlib import PureWindowsPath
from typing import Literal

import attrs
from pulse_sessions import Message, Step, ToolCall, View
from pulse_sessions.text import quote, redact

from pulse_sessions_explore.advise import commands, corrections

VERSION = 5
"""Raise it when `incidents_of` changes a result, so that stored incidents are read again."""

Kind = Literal["command", "permission", "correction", "habit"]

_STEPS_TO_RECOVER = 5
_MOST_REWORK = 10
_SHOWN = 80
_REDIRECTS_WITHIN = 300
_PATH_KEYS = ("file_path", "filePath", "absolute_path", "path")
_INTERRUPTIONS = ("[Request interrupted by user", "aborted by user", "Command aborted")
# Nobody objects to these as such, only to what they are given.
_EVERYDAY = ("cat", "head", "tail", "sed", "wc", "printf", "tee")
_WRONG_PROGRAM = ("program", "module", "target", "error", "permission")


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
    """What was missing, or the error."""
    substitute: str = ""
    """What worked in place of the command's program."""


def incidents_of(view: View, corrected: Collection[int]) -> list[Incident]:
    """`corrected` holds the positions of the prompts that the detectors took for corrections."""
    if not view.session.has_text:
        return []
    return [*_of_steps(view), *_of_prompts(view, corrected)]


def event_key(*parts: object) -> str:
    return hashlib.blake2b(ascii(parts).encode(), digest_size=8).hexdigest()


def _event(message: Message, part: str) -> str:
    known = message.id or message.timestamp
    return event_key(known, part) if known else ""


def _of_steps(view: View) -> Iterator[Incident]:
    written: set[str] = set()
    for number, step in enumerate(view.steps):
        line = commands.command_line(step.call)
        written.update(_files_written(step.call, line))
        if step.result is None or step.result.outcome == "ok":
            continue
        parsed = commands.simple_commands(line)
        event = _event(view.session.messages[step.position], step.call.id)
        shown = quote(line or step.call.name, _SHOWN)
        if step.result.outcome != "failed":
            if subject := quote(_denied(step.call, step.result, parsed, view.session.project)):
                said = f"{shown} → {quote(step.result.text, 120)}"
                yield Incident("permission", step.result.outcome, subject, said, step.position, event)
        elif parsed and (cause := commands.cause_of(step.result.text)):
            if commands.only_looks(parsed) and (cause.kind != "program" or "--version" in line):
                continue
            words = _culprit(parsed, cause)
            if cause.kind == "error" and words and commands.fails_by_its_input(words):
                continue
            subject = quote(commands.stem(words)) if words else ""
            if cause.kind == "program":
                subject = cause.subject
            later = view.steps[number + 1 : number + 1 + _STEPS_TO_RECOVER]
            can_swap = words and cause.kind in _WRONG_PROGRAM and (cause.kind != "program" or subject == words[0])
            substitute = _substitute(words, later) if can_swap else ""
            # What the agent's own script lacks is its bug, unless another launcher cured it.
            if cause.kind in ("module", "variable") and words and not substitute:
                script = commands.script_of(words)
                subject = "" if script == "" or script in written else subject
            if words and len(line) > _SHOWN:  # A long `cd` or assignment would be all that is seen.
                shown = quote(" ".join(words), _SHOWN)
            if subject:
                yield Incident(
                    kind="permission" if cause.kind == "permission" else "command",
                    cause=cause.kind,
                    subject=subject,
                    quote=f"{shown} → {cause.line}",
                    position=step.position,
                    event=event,
                    detail=cause.subject,
                    substitute=substitute,
                )


def _denied(call: ToolCall, result: Message, parsed: list[commands.Words], project: str | None) -> str:
    """What was not allowed, as narrowly as a rule would name it; empty if that is unknown."""
    if result.text.startswith(_INTERRUPTIONS):
        return ""
    if len(parsed) == 1:  # In a chain, the culprit is unknown.
        is_generic = commands.script_of(parsed[0]) == "" or commands.only_looks(parsed) or parsed[0][0] in _EVERYDAY
        return " ".join(parsed[0]) if is_generic else commands.stem(parsed[0])
    # Turning down one edit or plan is a verdict on it, not on the tool or the file.
    if call.kind in ("read", "search", "edit") and result.outcome == "blocked" and (path := _path(call)):
        return f"{call.name} {path.removeprefix(f'{project}/')}"
    return call.name if call.kind in ("web", "other", "lookup") else ""


def _files_written(call: ToolCall, line: str) -> list[str]:
    paths = [_path(call)] if call.kind == "edit" else re.findall(r"> ?([\w./-]+)", line[:_REDIRECTS_WITHIN])
    return [PureWindowsPath(path).name for path in paths]


def _path(call: ToolCall) -> str:
    return next((path for key in _PATH_KEYS if isinstance(path := call.arguments.get(key), str)), "")


def _culprit(parsed: list[commands.Words], cause: commands.Cause) -> commands.Words:
    """The only command that can have failed, or the one that the error names; else nothing."""
    if len({commands.stem(words) for words in parsed}) == 1:
        return parsed[0]
    named = [words for words in parsed if words[0] == cause.subject or cause.line.startswith(f"{words[0]}:")]
    # `cat` only writes the script that the next command runs.
    acting = named or [words for words in parsed if words[0] != "cat" and not commands.only_looks([words])]
    return acting[0] if len({commands.stem(words) for words in acting}) == 1 else ()


def _substitute(failed: commands.Words, later: tuple[Step, ...]) -> str:
    for step in later:
        if step.result and step.result.outcome == "ok":
            for words in commands.simple_commands(commands.command_line(step.call)):
                if found := commands.substitute(failed, words):
                    return quote(found)
    return ""


def _of_prompts(view: View, corrected: Collection[int]) -> Iterator[Incident]:
    messages = view.session.messages
    if view.session.interactive is False:
        return
    answers = [position for position, message in enumerate(messages) if message.role == "assistant"]
    ends = [*(prompt.position for prompt in view.prompts[2:]), len(messages)]
    for prompt, end in zip(view.prompts[1:], ends, strict=False):
        is_correction = prompt.position in corrected
        rework = bisect.bisect(answers, end) - bisect.bisect(answers, prompt.position) if is_correction else 1
        # Redacted whole, since a secret may span what looks like two sentences.
        for sentence in corrections.sentences(redact(prompt.text[:2000]), is_correction=is_correction):
            text = quote(sentence, 240)
            event = _event(messages[prompt.position], text)
            yield Incident("correction", "typed", text, text, prompt.position, event, max(1, min(rework, _MOST_REWORK)))
