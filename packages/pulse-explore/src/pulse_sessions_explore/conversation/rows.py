"""The rows that a conversation is shown in: one for each text, and one for each call with its result."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

import attrs
from pulse_sessions import Engine, Message, Session, View
from pulse_sessions.activity import Action, actions
from pulse_sessions.text import Redactor, printable, quote

from pulse_sessions_explore.conversation.diffs import diffs
from pulse_sessions_explore.conversation.markdown import markdown, plain, typed
from pulse_sessions_explore.conversation.proof import shortened

_PROSE_ARGUMENTS = ("plan", "prompt", "message")
_SUMMARY_ARGUMENTS = ("pattern", "query", "url", "description", "subject", "skill")
_MOST_FILES = 40
_SHORT_OUTPUT = 400


@attrs.frozen(eq=False)
class Row:
    """A message's text, or one of its calls."""

    position: int
    message: Message
    action: Action | None = None

    @property
    def kind(self) -> str:
        """`prompt`, `reply`, `call`, `note` for what a harness said, or `output` for a result without a call."""
        if self.action:
            return "call"
        if self.message.event == "delegation":
            return "prompt"
        return {"user": "prompt", "assistant": "reply", "tool": "output", "system": "note"}[self.message.role]

    @property
    def positions(self) -> tuple[int, ...]:
        """The messages that the row shows."""
        answered_at = self.action.step.result_position if self.action else None
        return (self.position,) if answered_at is None else (self.position, answered_at)

    @property
    def outcome(self) -> str:
        """`ok`, `failed`, `refused`, `blocked`, or `pending` for a call without a result."""
        if not self.action:
            return "failed" if self.message.event == "provider_error" else self.message.outcome
        if not (result := self.action.step.result):
            return "pending"
        return result.outcome if result.outcome in ("refused", "blocked") else "failed" if self.action.failed else "ok"

    @property
    def text(self) -> str:
        """Everything in the row that a signal may have quoted."""
        if not (action := self.action):
            return self.message.text
        result = action.step.result
        changes = (text for edit in action.edits for text in (edit.old, edit.new))
        return "\n".join(
            [action.title, action.command_line, *changes, action.output, result.user_words if result else ""]
        )


def rows_of(view: View) -> list[Row]:
    """The rows of a session, in order."""
    calls: dict[int, list[Action]] = {}
    for action in actions(view):
        calls.setdefault(action.position, []).append(action)
    answers = {id(step.result) for step in view.steps}
    rows = []
    for position, message in enumerate(view.session.messages):
        for each in (message, *message.results):
            if id(each) not in answers and _has_content(each):
                rows.append(Row(position, each))
        rows += [Row(position, message, action) for action in calls.get(position, ())]
    return rows


def without_long_output(row: Row) -> Row | None:
    """A call that went well, without its output. None for any other row, or if the output is short."""
    action = row.action
    if not action or not action.step.result or not action.succeeded or len(action.output) <= _SHORT_OUTPUT:
        return None
    step = attrs.evolve(action.step, result=attrs.evolve(action.step.result, text=""))
    return attrs.evolve(row, action=attrs.evolve(action, step=step, output=""))


def redacted(row: Row, redactor: Redactor, engine: Engine) -> Row:
    """One row of a session that has not been redacted. The redactor knows what the whole session gives away."""

    def clean(message: Message) -> Message:
        text, words, agreed = map(redactor.text, (message.text, message.user_words, message.agreed_to))
        return attrs.evolve(message, text=text, user_words=words, agreed_to=agreed, calls=(), results=())

    if not row.action:
        return Row(row.position, clean(row.message))
    step = row.action.step
    call = attrs.evolve(step.call, arguments=redactor.value(step.call.arguments))
    request = Message("assistant", timestamp=row.message.timestamp, calls=(call,))
    # What the call did is worked out again, so that its title and its diff are cut from redacted text.
    (action,) = actions(engine.view(Session("", "", (request, clean(step.result)) if step.result else (request,))))
    placed = attrs.evolve(action.step, position=step.position, result_position=step.result_position)
    return Row(row.position, request, attrs.evolve(action, step=placed))


def _has_content(message: Message) -> bool:
    if message.event or message.role in ("user", "tool"):
        return True
    return bool((_without_tags(message.text) if message.role == "system" else message.text).strip())


def _without_tags(text: str) -> str:
    """Harnesses wrap what they inject in tags such as `<system-reminder>`."""
    return re.sub(r"</?[\w-]{1,40}>", " ", text)


def row_json(row: Row, limit: int, runs: Sequence[str], project: str | None) -> dict[str, Any]:
    """A row of a redacted session for the page. Each text is cut to `limit` characters, plus the proof in `runs`."""

    def cut(text: str) -> str:
        return shortened(printable(text), limit, runs)

    message = row.message
    shown: dict[str, Any] = {"kind": row.kind, "positions": row.positions, "outcome": row.outcome}
    if message.timestamp and math.isfinite(message.timestamp):
        shown["time"] = round(message.timestamp)
    if row.action:
        shown |= _call(row.action, project)
        shown |= {name: cut(text) for name, text in _call_texts(row.action) if text.strip()}
        if "prose" in shown:
            shown["body"] = markdown(shown.pop("prose"))
        changes = diffs(row.action)
        if changes:
            shown.pop("input", None)
            signs = [line[:1] for _, lines in changes for line in lines.split("\n")]
            shown |= {"added": signs.count("+"), "removed": signs.count("-")}
            shown["diffs"] = [[quote(_relative(path, project), 300), cut(text)] for path, text in changes[:_MOST_FILES]]
            shown["moreFiles"] = max(0, len(changes) - _MOST_FILES)
        message = row.action.step.result or Message("tool")
    elif row.kind in ("prompt", "reply"):
        shown["body"] = (typed if row.kind == "prompt" else markdown)(cut(message.text))
        shown["name"] = "Parent agent" if message.event else quote(message.name or "", 60)
    else:
        shown["name"] = message.event or quote(message.name or "", 60)
        shown["title"] = quote(_without_tags(message.text[:2000]), 160)
        shown["output"] = cut(message.text)
    if message.user_words:
        shown["userWords"] = plain(cut(message.user_words))
    if message.agreed_to:
        shown["agreedTo"] = markdown(cut(message.agreed_to))
    return shown


def call_summary(action: Action, project: str | None) -> str:
    """One line on what a call was aimed at."""
    arguments = action.step.call.arguments
    named = (value for name in _SUMMARY_ARGUMENTS if isinstance(value := arguments.get(name), str))
    paths = ", ".join(_relative(path, project) for path in action.paths)
    line = action.command_line or next(named, "") or paths or action.title.removeprefix(action.step.call.name)
    return quote(line.removeprefix(f"cd {project} && "), 240)


def _call(action: Action, project: str | None) -> dict[str, Any]:
    call, result = action.step.call, action.step.result
    shown: dict[str, Any] = {"name": quote(call.name, 80), "tool": action.kind, "title": call_summary(action, project)}
    if action.failed:
        shown["error"] = quote(action.error_line, 200)
    if result and result.exit_code:
        shown["exit"] = result.exit_code
    return shown


def _call_texts(action: Action) -> Iterator[tuple[str, str]]:
    arguments = dict(action.step.call.arguments)
    if action.command_line:
        yield "command", action.command_line
    else:
        if action.kind in ("delegate", "plan", "ask", "finish"):
            name = next((name for name in _PROSE_ARGUMENTS if isinstance(arguments.get(name), str)), None)
            yield "prose", arguments.pop(name) if name else ""
        yield "input", "\n".join(f"{name}: {_as_text(value)}" for name, value in arguments.items())
    yield "output", action.output


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2, default=str)


def _relative(path: str, project: str | None) -> str:
    is_inside = project and path.startswith((f"{project}/", f"{project}\\"))
    return path[len(project or "") + 1 :] if is_inside else path
