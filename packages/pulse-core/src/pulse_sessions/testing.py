"""For authors of detectors: write a conversation the way it reads, and see what fires.

    session = chat(user("add a flag"), agent("done"), user("no, call it --dry"))
    assert not fired("correction_chain", session)

Unlike `analyse`, `fired` also looks at a session that is too short to be scored, and lets a detector's exception out.
"""

import itertools
from collections.abc import Iterable
from typing import Any

from pulse_sessions._engine.engine import Engine, run_detector
from pulse_sessions._model.analysis import Signal
from pulse_sessions._model.session import Message, Session
from pulse_sessions._plugins.descriptors import Detector
from pulse_sessions._reading.results import tool_result
from pulse_sessions._reading.tools import tool_call
from pulse_sessions._reading.turns import user_message
from pulse_sessions._settings import Settings

__all__ = ["agent", "chat", "edit", "fired", "read", "shell", "tool", "user"]

_call_numbers = itertools.count(1)


def user(text: str) -> Message:
    """A message in the user's role. Text that a harness would inject is recognised as such."""
    return user_message(text)


def agent(text: str) -> Message:
    """A reply of the agent."""
    return Message("assistant", text)


def tool(name: str, result: str | None = "", /, *, failed: bool = False, **arguments: Any) -> tuple[Message, ...]:
    """A call and its result: two messages, or only the call when `result` is None."""
    call = tool_call(f"call-{next(_call_numbers)}", name, arguments)
    request = Message("assistant", calls=(call,))
    return (request,) if result is None else (request, tool_result(call, result, failed=failed or None))


def shell(command: str, output: str = "", *, exit_code: int = 0) -> tuple[Message, ...]:
    """A shell command and its output. Any exit code but 0 makes it fail."""
    (request,) = tool("bash", None, command=command)
    return request, tool_result(request.calls[0], output, exit_code=exit_code)


def read(path: str, content: str = "") -> tuple[Message, ...]:
    """A call that reads a file, and its result."""
    return tool("read", content, path=path)


def edit(path: str, old: str, new: str, *, failed: bool = False) -> tuple[Message, ...]:
    """A call that replaces text in a file, and its result."""
    result = "The text to replace was not found." if failed else "Edited."
    return tool("edit", result, failed=failed, path=path, old_string=old, new_string=new)


def chat(*parts: Message | Iterable[Message], **fields: Any) -> Session:
    """A session of these messages. Keyword arguments set the other fields of `Session`."""
    messages = itertools.chain.from_iterable([part] if isinstance(part, Message) else part for part in parts)
    return Session(**{"id": "test", "harness": "chat", **fields}, messages=tuple(messages))


def fired(
    detector: str | Detector, session: Session, *, task_type: str | None = None, settings: Settings | None = None
) -> list[Signal]:
    """The signals of one detector, given as a descriptor or by the name of an installed one."""
    engine = Engine(settings=settings, task_type=task_type)
    return run_detector(engine.detectors[detector] if isinstance(detector, str) else detector, engine.view(session))
