"""Scores AI agent sessions, with quoted evidence and blame.

The public API is the `__all__` of this module and of its submodules without a leading underscore.
"""

from pulse_sessions._api import analyse, load
from pulse_sessions._engine.engine import Engine
from pulse_sessions._engine.scoring import colour_of
from pulse_sessions._errors import CannotLook, PulseError
from pulse_sessions._model.analysis import (
    Analysis,
    Attribution,
    Colour,
    Commit,
    CommitChecks,
    EngineReport,
    Finding,
    Metrics,
    Severity,
    Signal,
    Target,
    TaskType,
)
from pulse_sessions._model.codec import analysis_from_json, analysis_to_json
from pulse_sessions._model.session import Event, Message, Outcome, Role, Session, ToolCall, ToolKind, Usage
from pulse_sessions._model.steps import Step, Turn
from pulse_sessions._plugins.descriptors import Command, Detector, Judge, Judgement, Loader, Pricer, Sink, resolve
from pulse_sessions._plugins.hookspecs import hookimpl, hookspec
from pulse_sessions._plugins.registry import Registry
from pulse_sessions._settings import Settings
from pulse_sessions._view.view import View

__version__ = "0.1.0+src"
"""The version that all of Pulse's packages share."""

__all__ = [
    "Analysis",
    "Attribution",
    "CannotLook",
    "Colour",
    "Command",
    "Commit",
    "CommitChecks",
    "Detector",
    "Engine",
    "EngineReport",
    "Event",
    "Finding",
    "Judge",
    "Judgement",
    "Loader",
    "Message",
    "Metrics",
    "Outcome",
    "Pricer",
    "PulseError",
    "Registry",
    "Role",
    "Session",
    "Settings",
    "Severity",
    "Signal",
    "Sink",
    "Step",
    "Target",
    "TaskType",
    "ToolCall",
    "ToolKind",
    "Turn",
    "Usage",
    "View",
    "__version__",
    "analyse",
    "analysis_from_json",
    "analysis_to_json",
    "colour_of",
    "hookimpl",
    "hookspec",
    "load",
    "resolve",
]
