"""Redacts analyses: new ones with the help of their session, and stored ones that older rules let through."""

import functools
import json
from collections.abc import Callable
from typing import Any, cast

import attrs

from pulse_sessions._model.analysis import Analysis
from pulse_sessions._model.session import Session
from pulse_sessions._text.credentials.finder import REDACTION_VERSION, redact
from pulse_sessions._text.redaction.sessions import Redactor

CURRENT_MARK = f'"redaction": {REDACTION_VERSION}'
"""The JSON text of an analysis has this if today's rules redacted it."""
_NOT_COPIED_TEXT = frozenset(
    {"session_id", "parent_id", "path", "project", "harness", "model", "provider", "harness_version", "prompt_hash"}
    | {"repository", "title", "task_type", "status", "colour"}
)


def redact_analysis(analysis: Analysis, session: Session) -> Analysis:
    """The last step of every analysis: hides what only the session reveals. Each quote is already redacted alone."""
    redactor = Redactor(session)
    clean = redactor._repeats
    signals = (
        attrs.evolve(
            signal,
            label=clean(signal.label),
            evidence=tuple(map(clean, signal.evidence)),
            advice=clean(signal.advice),
            subject=signal.subject and clean(signal.subject),
        )
        for signal in analysis.signals
    )
    commits = (
        attrs.evolve(
            commit,
            subject=clean(commit.subject),
            command=commit.command and clean(commit.command),
            summary=commit.summary and clean(commit.summary),
            changed_since=tuple(map(clean, commit.changed_since)),
        )
        for commit in analysis.commits
    )
    # The other text fields come straight from the loader. They are found by type, so that a new one is not forgotten.
    copied = {
        field.name: redactor.text(value)
        for field in attrs.fields(Analysis)
        if field.name not in _NOT_COPIED_TEXT and isinstance(value := getattr(analysis, field.name), str)
    }
    return attrs.evolve(
        analysis,
        **copied,  # type: ignore[arg-type]
        title=clean(analysis.title),
        signals=tuple(signals),
        commits=tuple(commits),
        details=redact_strings(analysis.details, redactor.text),
        engine=attrs.evolve(analysis.engine, redaction=REDACTION_VERSION),
    )


def redact_stored(text: str) -> str:
    """The JSON text of a stored analysis, redacted again if older rules made it."""
    if CURRENT_MARK in text:
        return text
    try:
        analysis = json.loads(text)
        analysis["engine"]["redaction"] = REDACTION_VERSION
    except (ValueError, TypeError, LookupError):  # A damaged row is for its reader to report.
        return text
    redactor = Redactor()
    redact_strings(analysis, redactor.text)  # A first pass, so that a value found in one quote is known in the others.
    return json.dumps(redact_strings(analysis, redactor.text))


def redact_imported(record: dict[str, Any]) -> dict[str, Any]:
    """The JSON value of an analysis from someone's export, redacted whichever rules it says were applied."""
    if not isinstance(engine := record.get("engine"), dict):
        return record
    if engine.get("redaction") != REDACTION_VERSION:
        stale = {**record, "engine": {**engine, "redaction": 0}}
        return cast(dict[str, Any], json.loads(redact_stored(json.dumps(stale))))
    return cast(dict[str, Any], redact_strings(record, redact_cached))


redact_cached = functools.lru_cache(maxsize=4096)(redact)
"""For text that recurs in many analyses, such as names and advice."""


def redact_strings(value: Any, clean: Callable[[str], str] = redact) -> Any:
    """One of Pulse's own JSON values with its text redacted. Ids and paths stay, since programs need them."""
    if isinstance(value, str):
        return clean(value)
    if isinstance(value, dict):
        return {key: item if _is_reference(key) else redact_strings(item, clean) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(redact_strings(item, clean) for item in value) if type(value) in (list, tuple) else value
    return value


def _is_reference(key: object) -> bool:
    return isinstance(key, str) and (key in ("id", "path", "project") or key.endswith("_id"))
