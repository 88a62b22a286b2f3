"""Runs the detectors over a session."""

import functools
import hashlib
import json
from collections.abc import Mapping
from typing import Any

import attrs

from pulse_sessions._engine import rules, scoring
from pulse_sessions._engine.metrics import is_scorable, measure
from pulse_sessions._engine.pricing import Prices
from pulse_sessions._engine.turning_point import turning_point
from pulse_sessions._engine.view import View
from pulse_sessions._errors import CannotLook, PulseError
from pulse_sessions._model.analysis import Analysis, EngineReport, Metrics, Signal
from pulse_sessions._model.session import Session, Usage
from pulse_sessions._plugins import extras
from pulse_sessions._plugins.descriptors import Detector, Judgement, Need, resolve
from pulse_sessions._plugins.registry import Registry
from pulse_sessions._settings import Settings
from pulse_sessions._text.quoting import quote

VERSION = 1
"""Raise it when the engine itself changes a result, so that stored analyses are scored again."""


class Engine:
    """The detectors under one set of settings. Build it once and analyse many sessions.

    `weights` multiplies the penalty of the signals that it names. Without `settings`, the defaults apply.
    """

    def __init__(
        self,
        registry: Registry | None = None,
        settings: Settings | None = None,
        *,
        task_type: str | None = None,
        weights: Mapping[str, float] | None = None,
    ) -> None:
        self.registry = registry or Registry.discover()
        self.settings = settings or Settings()
        self.task_type = rules.fixed_task_type(task_type, self.settings)
        self.weights = dict(weights or {})
        configured = (
            rules.configure(detector, self.settings, self.weights.get(name, 1.0))
            for name, detector in sorted(self.registry.detectors.items())
        )
        self.detectors = {detector.name: detector for detector in configured if detector}
        """The enabled detectors, with their penalties and thresholds as set."""
        self.settings_tables = sorted({name for each in self.detectors.values() for name in each.settings_tables})
        """The tables of the settings that those detectors read."""
        rules.check_settings(self.detectors.values(), self.settings)
        self._tool_kinds = rules.tool_kinds(self.settings)
        self._prices = Prices(self.settings, self.registry)

    @functools.cached_property
    def fingerprint(self) -> str:
        """Changes with anything that can change a score: detector versions, thresholds and weights."""
        detectors = [(d.name, d.version, d.penalty, d.max_strength, d.thresholds) for d in self.detectors.values()]
        tables = {name: self.settings.table(name) for name in self.settings_tables}
        parts = (VERSION, detectors, self.task_type, self._tool_kinds, tables)
        return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:16]

    def price(self, usage: Usage) -> float | None:
        """What a model call costs in US dollars, or None when its price is unknown."""
        return self._prices.of_usage(usage)

    def view(self, session: Session) -> View:
        """The session as detectors see it."""
        cost = self._prices.of_session(session)
        return View(session, self.settings, task_type=self.task_type, tool_kinds=self._tool_kinds, cost_usd=cost)

    def analyse(self, session: Session | View) -> Analysis:
        view = session if isinstance(session, View) else self.view(session)
        metrics = measure(view)
        failed = {f"plugin {name}": quote(reason) for name, reason in self.registry.failures.items()}
        if not is_scorable(metrics, recorded_trace=view.session.recorded_trace):
            return _unscored(view, metrics, EngineReport(self.fingerprint, failed=failed))
        signals: list[Signal] = []
        skipped = {}
        for name, detector in self.detectors.items():
            try:
                signals += run_detector(detector, view)
            except CannotLook as reason:
                skipped[name] = str(reason)
            except Exception as error:
                failed[name] = quote(f"{type(error).__name__}: {error}")
        signals = scoring.remove_double_penalties(signals, self.detectors)
        analysis = scoring.with_signals(
            _unscored(view, metrics, EngineReport(self.fingerprint, skipped, failed)), signals
        )
        return attrs.evolve(analysis, status="ok", turning_point=turning_point(view, analysis.signals, self.detectors))

    def judge(self, session: Session, analysis: Analysis, options: Mapping[str, Any] | None = None) -> Analysis:
        """The analysis with the installed judges' signals added. This is the one step that may use the network."""
        if not self.registry.judges:
            raise PulseError(extras.install_hint("--deep", "judge"))
        for name, judge in sorted(self.registry.judges.items()) if analysis.status == "ok" else ():
            try:
                judgement: Judgement = resolve(judge.judge)(session, analysis, self, options or {})
                added = [self._weighted(scoring.made_safe(signal)) for signal in judgement.signals]
            except PulseError:
                raise
            except Exception as error:
                raise PulseError(f"the judge '{name}' failed: {type(error).__name__}: {quote(str(error))}") from error
            analysis = scoring.with_signals(analysis, [*analysis.signals, *added])
            deep = {**analysis.details.get("deep", {}), **judgement.details}
            point = turning_point(self.view(session), analysis.signals, self.detectors)
            analysis = attrs.evolve(analysis, details={**analysis.details, "deep": deep}, turning_point=point)
        return analysis

    def reweigh(self, analysis: Analysis) -> Analysis:
        """An analysis that was made without weights, under this engine's weights."""
        if not self.weights or analysis.score is None:
            return analysis
        weighted = scoring.with_signals(analysis, map(self._weighted, analysis.signals))
        return attrs.evolve(weighted, engine=attrs.evolve(analysis.engine, fingerprint=self.fingerprint))

    def _weighted(self, signal: Signal) -> Signal:
        return attrs.evolve(signal, penalty=round(signal.penalty * self.weights.get(signal.name, 1.0), 2))


def run_detector(detector: Detector, view: View) -> list[Signal]:
    if detector.task_types and view.task_type not in detector.task_types:
        return []
    for need in detector.needs:
        if not _has(need, view):
            raise CannotLook(f"the source records no {need.replace('_', ' ')}")
    findings = list(resolve(detector.detect)(view, **detector.thresholds) or ())
    return scoring.to_signals(detector, findings) if findings else []


def _has(need: Need, view: View) -> bool:
    if need == "timing":
        return any(message.timestamp or message.duration_ms is not None for message in view.session.messages)
    if need == "cost":
        return view.cost_usd is not None
    return view.session.has_text if need == "text" else need not in _not_recorded(view.session)


def _not_recorded(session: Session) -> tuple[str, ...]:
    """What the session's format leaves out. Where there are no results, there are no exit codes either."""
    recorded = {
        "prompts": session.has_prompts,
        "results": session.has_results,
        "exit_codes": session.has_results and session.has_exit_codes,
    }
    return tuple(name for name, is_recorded in recorded.items() if not is_recorded)


def _unscored(view: View, metrics: Metrics, report: EngineReport) -> Analysis:
    session = view.session
    asked = [m.text for m in session.messages if m.text and (m.role == "user" or m.event == "delegation")]
    # A bare slash command says little about the task.
    request = next((text for text in asked if not text.startswith("/") or " " in text), asked[0] if asked else "")
    words = " ".join(request.split()).encode("utf-8", "replace")
    return Analysis(
        session_id=session.id,
        harness=session.harness,
        model=session.model,
        task_type=view.task_type,
        status="insufficient_data",
        metrics=metrics,
        engine=report,
        title=quote(request, 100),
        prompt_hash=hashlib.sha256(words).hexdigest()[:16] if words else None,
        provider=session.provider,
        path=session.path,
        project=session.project,
        started_at=session.started_at,
        ended_at=session.ended_at,
        parent_id=session.parent_id,
        interactive=session.interactive,
        running=session.running,
        skills=tuple(map(quote, session.skills)),
        tags=tuple(map(quote, session.tags)),
        details=session.details,
        harness_version=session.harness_version and quote(session.harness_version, 40),
        not_recorded=_not_recorded(session),
        not_understood={quote(what, 100): count for what, count in session.not_understood.items()},
    )
