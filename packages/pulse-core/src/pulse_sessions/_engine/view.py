"""A session as detectors see it, with the work that many of them need done once."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import attrs

from pulse_sessions._engine.task_type import classify
from pulse_sessions._model.analysis import TaskType
from pulse_sessions._model.session import Message, Session, ToolCall, ToolKind
from pulse_sessions._model.steps import Step, Turn
from pulse_sessions._settings import Settings

Derived = TypeVar("Derived")


class View:
    """What a detector gets. Treat it as read-only."""

    def __init__(
        self,
        session: Session,
        settings: Settings,
        *,
        task_type: TaskType | None = None,
        tool_kinds: Mapping[str, ToolKind] | None = None,
        cost_usd: float | None = None,
    ) -> None:
        self.session = session
        self.settings = settings
        self.cost_usd = cost_usd
        """Recorded or priced; None when unknown."""
        self._task_type = task_type
        self._tool_kinds = tool_kinds or {}
        self._derived: dict[Callable[[View], Any], Any] = {}

    @functools.cached_property
    def task_type(self) -> TaskType:
        return self._task_type or classify(self.steps, self.prompts)

    @functools.cached_property
    def prompts(self) -> tuple[Turn, ...]:
        """What a person typed."""
        return self._turns("user")

    @functools.cached_property
    def replies(self) -> tuple[Turn, ...]:
        """The agent's messages that have text."""
        return tuple(turn for turn in self._turns("assistant") if turn.text)

    @functools.cached_property
    def steps(self) -> tuple[Step, ...]:
        """Every call in order, with the user's own tool kinds applied."""
        calls: list[tuple[int, ToolCall]] = []
        unanswered: dict[str | None, int] = {}
        answers: dict[int, tuple[Message, int]] = {}
        for position, message in enumerate(self.session.messages):
            for call in message.calls:
                unanswered[call.id] = len(calls)
                kind = self._tool_kinds.get(call.name)
                calls.append((position, attrs.evolve(call, kind=kind) if kind else call))
            for result in (message, *message.results):
                if result.call_id in unanswered:
                    answers[unanswered.pop(result.call_id)] = result, position
        return tuple(Step(*call, *answers.get(index, (None, None))) for index, call in enumerate(calls))

    def derive(self, function: "Callable[[View], Derived]") -> Derived:
        """`function(view)`, computed once per session however many detectors ask."""
        if function not in self._derived:
            self._derived[function] = function(self)
        derived: Derived = self._derived[function]
        return derived

    def _turns(self, role: str) -> tuple[Turn, ...]:
        messages = enumerate(self.session.messages)
        return tuple(Turn(index, each.text, each.text.lower()) for index, each in messages if each.role == role)
