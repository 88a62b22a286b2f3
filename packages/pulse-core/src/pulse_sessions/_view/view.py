"""A session as detectors see it, with the work that many of them need done once."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import attrs

from pulse_sessions._errors import CannotLook
from pulse_sessions._model.analysis import Finding, TaskType
from pulse_sessions._model.session import Message, Session, ToolCall, ToolKind
from pulse_sessions._model.steps import Step, Turn
from pulse_sessions._plugins.descriptors import Detector, Need, resolve
from pulse_sessions._settings import Settings
from pulse_sessions._view.task_type import classify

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
        detectors: Mapping[str, Detector] | None = None,
    ) -> None:
        self.session = session
        self.settings = settings
        self.cost_usd = cost_usd
        """Recorded or priced; None when unknown."""
        self._call_costs: Sequence[float] = ()
        """What each item of `session.usage` adds to `cost_usd`, if the engine summed that."""
        self._task_type = task_type
        self._tool_kinds = tool_kinds or {}
        self._detectors = detectors or {}
        self._findings: dict[str, tuple[Finding, ...]] = {}
        self._derived: dict[Callable[[View], Any], Any] = {}

    @functools.cached_property
    def task_type(self) -> TaskType:
        """The kind of work: as the user set it, or else as the calls and prompts suggest."""
        return self._task_type or classify(self.steps, self.prompts)

    @functools.cached_property
    def prompts(self) -> tuple[Turn, ...]:
        """What a person typed."""
        messages = enumerate(self.session.messages)
        return tuple([Turn(at, each.text, each.text.lower()) for at, each in messages if each.role == "user"])

    @functools.cached_property
    def replies(self) -> tuple[Turn, ...]:
        """The agent's messages that have text."""
        spoken = [(at, each.text) for at, each in enumerate(self.session.messages) if each.role == "assistant"]
        return tuple([Turn(at, text, text.lower()) for at, text in spoken if text])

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
            for result in (message, *message.results) if unanswered else ():
                if result.call_id in unanswered:
                    answers[unanswered.pop(result.call_id)] = result, position
        return tuple(Step(*call, *answers.get(index, (None, None))) for index, call in enumerate(calls))

    @functools.cached_property
    def corrections(self) -> tuple[Finding, ...]:
        """Where the user says that the agent got it wrong: the findings of the detectors with `finds_corrections`."""
        names = (name for name, detector in self._detectors.items() if detector.finds_corrections)
        return tuple(finding for name in names for finding in self.findings(name))

    def findings(self, name: str) -> tuple[Finding, ...]:
        """What another detector finds here, under the user's settings. Its text is not redacted yet.

        Empty if that detector is not installed, is disabled, or cannot look at this session.
        """
        try:
            return findings_of(self._detectors[name], self) if name in self._detectors else ()
        except CannotLook:
            return ()

    def derive(self, function: "Callable[[View], Derived]") -> Derived:
        """`function(view)`, computed once per session however many detectors ask."""
        if function not in self._derived:
            self._derived[function] = function(self)
        derived: Derived = self._derived[function]
        return derived


def findings_of(detector: Detector, view: View) -> tuple[Finding, ...]:
    """Runs a detector if it applies to the session. Each of the view's own detectors runs only once."""
    if view._detectors.get(detector.name) is not detector:
        return _detect(detector, view)
    if detector.name not in view._findings:
        view._findings[detector.name] = _detect(detector, view)
    return view._findings[detector.name]


def _detect(detector: Detector, view: View) -> tuple[Finding, ...]:
    if detector.task_types and view.task_type not in detector.task_types:
        return ()
    for need in detector.needs:
        if not _is_recorded(need, view):
            raise CannotLook(f"the source records no {need.replace('_', ' ')}")
    return tuple(resolve(detector.detect)(view, **detector.thresholds) or ())


def _is_recorded(need: Need, view: View) -> bool:
    if need == "timing":
        return any(message.timestamp or message.duration_ms is not None for message in view.session.messages)
    if need == "cost":
        return view.cost_usd is not None
    return view.session.has_text if need == "text" else need not in not_recorded(view.session)


def not_recorded(session: Session) -> tuple[str, ...]:
    """What the session's format leaves out. Where there are no results, there are no exit codes either."""
    recorded = {
        "prompts": session.has_prompts,
        "results": session.has_results,
        "exit_codes": session.has_results and session.has_exit_codes,
    }
    return tuple(name for name, is_recorded in recorded.items() if not is_recorded)
