"""The operator's `[patrol]` settings, checked before anything runs."""

import fnmatch
from collections.abc import Collection, Mapping
from typing import Any, Literal, Self, cast, get_args

import attrs
from pulse_sessions import PulseError, Settings

from pulse_sessions_patrol._setting_names import KEYS, check_keys, right_place

Autonomy = Literal["monitor", "approval", "assisted", "full"]
WebhookFormat = Literal["json", "slack", "discord", "ntfy"]
FAULT_SIGNALS = (
    "smart_failure",
    "high_cpu",
    "high_memory",
    "high_disk",
    "backup_failed",
    "backup_stale",
    "guest_unreachable",
)
CHECK_SIGNALS = (
    "high_inodes",
    "read_only",
    "missing",
    "array_degraded",
    "service_failed",
    "bad_certificate",
    "alert_firing",
)
"""A model is told of these only in a run that has them, which keeps its prompt short."""


@attrs.frozen(kw_only=True)
class Thresholds:
    """Percentages above which a signal is raised."""

    cpu: float = 70
    memory: float = 80
    storage_warning: float = 75
    storage_critical: float = 95

    @classmethod
    def load(cls, settings: Settings) -> Self:
        """Reads `[patrol.thresholds]`."""
        names = list(attrs.fields_dict(cls))
        check_keys(settings, "patrol.thresholds", names)
        chosen = {}
        for name in names:
            if (value := settings.get(f"patrol.thresholds.{name}", float)) is None:
                continue
            if not 0 < value <= 100:
                raise PulseError(f"patrol.thresholds.{name} must be a percentage above 0, up to 100, not {value:g}")
            chosen[name] = value
        return cls(**chosen)


@attrs.frozen(kw_only=True)
class Action:
    """A fix that the operator declared. Nothing else is ever run."""

    name: str
    command: tuple[str, ...]
    signals: tuple[str, ...]
    resources: tuple[str, ...]
    description: str = ""
    timeout: float = 300
    settle: float = 0

    def suits(self, resource_id: str, signal: str) -> bool:
        """Whether it was declared for this signal on this resource."""
        matches = (resource_id == pattern or fnmatch.fnmatchcase(resource_id, pattern) for pattern in self.resources)
        return signal in self.signals and any(matches)


@attrs.frozen(kw_only=True)
class Config:
    """The settings that do not belong to one source."""

    autonomy: Autonomy = "monitor"
    thresholds: Thresholds = Thresholds()
    actions: Mapping[str, Action] = attrs.field(factory=dict)
    webhook: str | None = attrs.field(default=None, repr=False)
    daily_tokens: int = 500_000
    run_tokens: int = 60_000
    webhook_format: WebhookFormat | None = None
    heartbeat: str | None = attrs.field(default=None, repr=False)

    @classmethod
    def load(cls, settings: Settings, source_names: Collection[str]) -> Self:
        """Raises `PulseError` for a setting that cannot be used. Each source may have a table of its own."""
        check_keys(settings, "patrol", [*KEYS["patrol"], "thresholds", "actions", *source_names])
        format = (settings.get("patrol.webhook_format", str) or "").lower() or None
        if format not in (None, *get_args(WebhookFormat)):
            choices = ", ".join(get_args(WebhookFormat))
            raise PulseError(f"patrol.webhook_format must be one of {choices}, not '{format}'")
        autonomy = settings.get("patrol.autonomy", str) or "monitor"
        if autonomy not in get_args(Autonomy):
            raise PulseError(f"patrol.autonomy must be one of {', '.join(get_args(Autonomy))}, not '{autonomy}'")
        budgets = {}
        for name in ("daily_tokens", "run_tokens"):
            if (tokens := settings.get(f"patrol.{name}", int)) is not None:
                if tokens < 0:
                    raise PulseError(f"patrol.{name} must be 0 or more, not {tokens}")
                budgets[name] = tokens
        return cls(
            autonomy=cast(Autonomy, autonomy),
            thresholds=Thresholds.load(settings),
            actions={name: _action(name, table) for name, table in settings.table("patrol.actions").items()},
            webhook=settings.get("patrol.webhook", str),
            webhook_format=cast(WebhookFormat | None, format),
            heartbeat=settings.get("patrol.heartbeat", str),
            **budgets,
        )


def _action(name: str, table: Any) -> Action:
    # Read from the file alone: a stray variable must not change what is run.
    own = Settings({"action": table})
    try:
        if not isinstance(table, Mapping) and (place := right_place(name)):
            raise PulseError(place)
        check_keys(own, "action", [key for key in attrs.fields_dict(Action) if key != "name"])
        signals = _words(table, "signals")
        known = (*FAULT_SIGNALS, *CHECK_SIGNALS, "source_failed")
        if unknown := set(signals) - set(known):
            raise PulseError(f"'{min(unknown)}' is no signal; choose from {', '.join(known)}")
        times = {key: value for key in ("timeout", "settle") if (value := own.get(f"action.{key}", float)) is not None}
        if any(value < 0 for value in times.values()):
            raise PulseError("timeout and settle are seconds, and cannot be negative")
        return Action(
            name=name,
            command=_words(table, "command"),
            signals=signals,
            resources=_words(table, "resources"),
            description=own.get("action.description", str) or "",
            **times,
        )
    except PulseError as error:
        raise PulseError(f"[patrol.actions.{name}]: {error}") from None


def _words(table: Mapping[str, Any], key: str) -> tuple[str, ...]:
    value = table.get(key)
    if not (isinstance(value, list) and value and all(isinstance(word, str) for word in value)):
        raise PulseError(f'{key} must be a list of text, such as ["a", "b"]')
    return tuple(value)
