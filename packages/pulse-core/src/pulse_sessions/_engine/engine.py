"""Runs the detectors over a session."""

import functools
import hashlib
import json
from collections.abc import Mapping
from typing import Any

import attrs

from pulse_sessions._engine import describe, rules, scoring
from pulse_sessions._engine.pricing import Prices
from pulse_sessions._engine.turning_point import turning_point
from pulse_sessions._errors import CannotLook, PulseError
from pulse_sessions._model.analysis import Analysis, EngineReport, Metrics, Signal
from pulse_sessions._model.session import Session, Usage
from pulse_sessions._plugins import extras
from pulse_sessions._plugins.descriptors import Detector, Judgement, resolve
from pulse_sessions._plugins.registry import Registry
from pulse_sessions._plugins.sources import hash_sources, package_of
from pulse_sessions._settings import Settings
from pulse_sessions._text.quoting import quote, quote_label
from pulse_sessions._text.redaction.analyses import redact_analysis
from pulse_sessions._view.view import View, findings_of, not_recorded

_SCORING_MODULES = ("_activity", "_engine", "_model", "_plugins", "_reading", "_settings", "_text", "_view", "activity")
"""The parts of the core that a score depends on."""
_EXPORT_KEYS = ("export_tags", "from_export", "no_text", "origin_id")
"""Only an export sets these details. A session's own would pass its text off as tags, which `--no-text` keeps."""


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
        """Changes with anything that can change a session's score: code, data files, settings and weights."""
        detectors = [(d.name, d.version, d.penalty, d.max_strength, d.thresholds) for d in self.detectors.values()]
        tables = {name: self.settings.table(name) for name in ("prices", *self.settings_tables)}
        modules = [f"pulse_sessions.{name}" for name in _SCORING_MODULES]
        modules += [name for each in self.detectors.values() for name in each.sources or [package_of(each.detect)]]
        modules += [package_of(each.price) for each in self.registry.pricers.values()]
        parts = (hash_sources(modules), detectors, self.task_type, self._tool_kinds, tables)
        return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:16]

    def price(self, usage: Usage) -> float | None:
        """What a model call costs in US dollars, or None when its price is unknown."""
        return self._prices.of_usage(usage)

    def view(self, session: Session) -> View:
        """The session as detectors see it."""
        call_costs = self._prices.of_calls(session.usage) if session.cost_usd is None else []
        view = View(
            session,
            self.settings,
            task_type=self.task_type,
            tool_kinds=self._tool_kinds,
            cost_usd=round(sum(call_costs), 8) if call_costs else session.cost_usd,
            detectors=self.detectors,
        )
        view._call_costs = call_costs
        return view

    def analyse(self, session: Session | View) -> Analysis:
        """Scores a session. A detector that cannot look or that raises is listed in `engine`, and the rest run."""
        view = session if isinstance(session, View) else self.view(session)
        return redact_analysis(self._analyse(view), view.session)

    def _analyse(self, view: View) -> Analysis:
        # This and the receipts load the shell parser, which a scan that finds nothing new can do without.
        from pulse_sessions._engine.metrics import is_scorable, measure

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

    def with_verdicts(self, analysis: Analysis, judged: Analysis) -> Analysis:
        """`analysis` with the judges' verdicts from `judged`, an earlier analysis of the same conversation.

        Verdicts cost money, so a rescore keeps them instead of asking again.
        """
        deep = judged.details.get("deep")
        if deep is None or "deep" in analysis.details or analysis.score is None:
            return analysis
        named = deep.get("signals") if isinstance(deep, Mapping) else None
        verdicts = [
            signal
            for signal in judged.signals
            if (signal.name in named if isinstance(named, list) else signal.name not in self.registry.detectors)
        ]
        if judged.metrics.total_turns != analysis.metrics.total_turns:
            # The loader now splits the conversation differently, so the old positions would point elsewhere.
            verdicts = [attrs.evolve(signal, messages=()) for signal in verdicts]
        point = analysis.turning_point
        if point is None:
            point = min(
                (min(each.messages) for each in verdicts if each.messages and each.severity != "info"), default=None
            )
        merged = scoring.with_signals(analysis, [*analysis.signals, *verdicts])
        return attrs.evolve(merged, details={**analysis.details, "deep": deep}, turning_point=point)

    def reweigh(self, analysis: Analysis) -> Analysis:
        """Applies this engine's weights to an analysis that was made without any."""
        if not self.weights or analysis.score is None:
            return analysis
        weighted = scoring.with_signals(analysis, map(self._weighted, analysis.signals))
        return attrs.evolve(weighted, engine=attrs.evolve(analysis.engine, fingerprint=self.fingerprint))

    def _weighted(self, signal: Signal) -> Signal:
        return attrs.evolve(signal, penalty=round(signal.penalty * self.weights.get(signal.name, 1.0), 2))


def run_detector(detector: Detector, view: View) -> list[Signal]:
    """One detector's signals. Raises `CannotLook`, or whatever the detector raises."""
    findings = findings_of(detector, view)
    return scoring.to_signals(detector, findings) if findings else []


def _unscored(view: View, metrics: Metrics, report: EngineReport) -> Analysis:
    from pulse_sessions._activity.receipts import receipts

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
        title=quote(describe.title(session), 100),
        prompt_hash=hashlib.sha256(words).hexdigest()[:16] if words else None,
        provider=session.provider,
        path=session.path,
        project=session.project,
        repository=(repository := describe.repository(session)) and quote_label(repository),
        branch=(branch := describe.branch(session)) and quote_label(branch),
        started_at=session.started_at,
        ended_at=session.ended_at,
        parent_id=session.parent_id,
        interactive=session.interactive,
        running=session.running,
        skills=tuple(map(quote, session.skills)),
        tags=tuple(map(quote, session.tags)),
        details={key: value for key, value in session.details.items() if key not in _EXPORT_KEYS},
        harness_version=session.harness_version and quote_label(session.harness_version, 40),
        not_recorded=not_recorded(session),
        not_understood={quote(what, 100): count for what, count in session.not_understood.items()},
        commits=receipts(view),
    )
