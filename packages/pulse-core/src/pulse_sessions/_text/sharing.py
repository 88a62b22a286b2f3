"""The allow-list behind `--no-text`, and the ids that stand for text in an export."""

import hashlib
import re
from typing import Any

from pulse_sessions._model.analysis import Analysis, EngineReport, Metrics, Signal

# A field that is not named here or in `without_text` gets its default, so a new one is left out until it is listed.
_ANALYSIS_FIELDS = (
    *("task_type", "status", "score", "colour", "penalty", "attribution", "turning_point"),
    *("started_at", "ended_at", "interactive", "running"),
)
_METRIC_FIELDS = (
    *("task_type", "total_turns", "total_tokens", "user_turns", "agent_turns", "tool_call_count", "tool_error_count"),
    *("reads", "edits", "read_edit_ratio", "files_changed", "last_check", "cost_usd", "duration_s"),
    *("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens"),
)
_SIGNAL_FIELDS = ("target", "severity", "penalty", "messages", "provisional")
_RECORDED_PARTS = ("prompts", "results", "exit_codes")
_SUB_AGENT = "agent-"
_OPENCODE_ID = r"ses_[0-9a-f]{12}[0-9A-Za-z]{14}"  # A time, then random letters and digits.
_MACHINE_ID = rf"(?:agent-|ses_|T-)?[0-9a-fA-F][0-9a-fA-F_#-]{{6,99}}|{_OPENCODE_ID}"
_NAME = r"[\w.:+\[\]-]{1,80}"
_HEX = r"[0-9a-f]{8,64}"
_HOME_FOLDER = r"(?i)(?:.*[/\\])?(?:home|users)[/\\][^/\\]+[/\\]?"


def shared_id(session_id: str) -> str:
    """An id that a program generated, unchanged. Any other may be a file's or a person's name, so it is hashed."""
    if re.fullmatch(_MACHINE_ID, session_id):
        return session_id
    return _SUB_AGENT * session_id.startswith(_SUB_AGENT) + short_hash(session_id)


def path_id(path: str) -> str:
    """Stands for a transcript's path, compressed or not. It tells apart sessions that share an id."""
    return short_hash(path.removesuffix(".gz").removesuffix(".zst"))


def origin_id(analysis: Analysis) -> str | None:
    """The `path_id` of the transcript that was scored, however many exports ago."""
    if recorded := _matching(_HEX, analysis.details.get("origin_id")):
        return recorded
    return path_id(analysis.path) if analysis.path and "from_export" not in analysis.details else None


def short_hash(text: str) -> str:
    """Sixteen hexadecimal digits that are equal for equal text."""
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()


def without_text(analysis: Analysis, *, keep_repository: bool = False) -> Analysis:
    """Only the numbers, times and ids, and the names of signals, the model and the harness."""
    engine = analysis.engine
    # The "repository" of a session that ran in a home folder is the user's name.
    keep_repository = keep_repository and not _matching(_HOME_FOLDER, analysis.project)
    return Analysis(
        **_picked(analysis, _ANALYSIS_FIELDS),
        session_id=shared_id(analysis.session_id),
        parent_id=analysis.parent_id and shared_id(analysis.parent_id),
        prompt_hash=_matching(_HEX, analysis.prompt_hash),
        harness=_name(analysis.harness),
        harness_version=_matching(r"\d[\d.]{0,20}", analysis.harness_version),
        model=_model_name(analysis.model),
        repository=analysis.repository if keep_repository else None,
        metrics=Metrics(**_picked(analysis.metrics, _METRIC_FIELDS)),
        signals=tuple(
            Signal(name=(name := _name(signal.name)), label=name.replace("_", " "), **_picked(signal, _SIGNAL_FIELDS))
            for signal in analysis.signals
        ),
        engine=EngineReport(
            _name(engine.fingerprint),
            skipped=dict.fromkeys(map(_name, engine.skipped), ""),
            failed=dict.fromkeys(map(_name, engine.failed), ""),
            redaction=engine.redaction,
        ),
        not_recorded=tuple(part for part in _RECORDED_PARTS if part in analysis.not_recorded),
        details=_details(analysis),
    )


def _model_name(model: str) -> str:
    """A model's name. That of a local or hosted one may be a path or an address, of which only the end is kept."""
    is_vendor_and_name = re.fullmatch(r"[A-Za-z0-9][\w-]{0,39}/[\w.:+-]{1,80}", model) and not model.endswith(".gguf")
    return model if is_vendor_and_name else _name(re.split(r"[/\\]", model.rstrip("/\\"))[-1])


def _details(analysis: Analysis) -> dict[str, Any]:
    """Loaders and plugins may put anything here, so a key is kept only if its value has the expected shape too."""
    details = analysis.details
    reward = details.get("reward")
    kept: dict[str, Any] = {
        "no_text": True,
        "from_export": "from_export" in details or None,
        "origin_id": origin_id(analysis),
        "reward": reward if isinstance(reward, int | float) else None,
        "trace_id": _matching(r"[0-9a-f]{32}", details.get("trace_id")),
        "span_id": _matching(r"[0-9a-f]{16}", details.get("span_id")),
        "deep": {} if "deep" in details else None,  # That it was judged, which makes its score another kind.
    }
    return {key: value for key, value in kept.items() if value is not None}


def _picked(value: object, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: getattr(value, name) for name in names}


def _name(text: str) -> str:
    return _matching(_NAME, text) or "other"


def _matching(pattern: str, value: object) -> str | None:
    return value if isinstance(value, str) and re.fullmatch(pattern, value) else None
