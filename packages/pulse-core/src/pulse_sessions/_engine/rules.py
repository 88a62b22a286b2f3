"""Applies the user's settings to the detectors."""

from collections.abc import Iterable, Mapping
from typing import get_args

import attrs

from pulse_sessions._errors import PulseError
from pulse_sessions._model.analysis import TaskType
from pulse_sessions._model.session import ToolKind
from pulse_sessions._plugins.descriptors import Detector, resolve
from pulse_sessions._settings import Settings


def configure(detector: Detector, settings: Settings, weight: float) -> Detector | None:
    """The detector with its penalty and thresholds as set, or None when it is disabled."""
    key = f"signals.{detector.name}"
    known = ["enabled", "penalty", *detector.thresholds]
    if unknown := sorted(set(settings.table(key)) - set(known)):
        raise PulseError(f"[{key}] has no setting {unknown[0]}; it takes {', '.join(known)}")
    if settings.get(f"{key}.enabled", bool) is False:
        return None
    penalty = settings.get(f"{key}.penalty", float)
    if penalty is not None and not 0 <= penalty <= 100:
        raise PulseError(f"the setting {key}.penalty must be from 0 to 100, not {penalty:g}")
    thresholds = dict(detector.thresholds)
    for name, default in detector.thresholds.items():
        if (value := settings.get(f"{key}.{name}", type(default))) is not None:
            if value < 0:
                raise PulseError(f"the setting {key}.{name} cannot be negative")
            thresholds[name] = value
    points = detector.penalty if penalty is None else penalty
    return attrs.evolve(detector, penalty=float(points * weight), thresholds=thresholds)


def tool_kinds(settings: Settings) -> Mapping[str, ToolKind]:
    """The `[tools]` table, in which users give their own tools a kind."""
    table = settings.table("tools")
    for name, kind in table.items():
        if kind not in get_args(ToolKind):
            raise PulseError(f"[tools] maps {name} to {kind!r}; choose from {', '.join(get_args(ToolKind))}")
    return table


def check_settings(detectors: Iterable[Detector], settings: Settings) -> None:
    """Runs the detectors' own checks, so that a mistake is one error at the start and not one for each session."""
    checks = (each.check_settings for each in detectors if any(map(settings.table, each.settings_tables)))
    for check in dict.fromkeys(filter(None, checks)):
        resolve(check)(settings)


def fixed_task_type(chosen: str | None, settings: Settings) -> TaskType | None:
    """The task type from the flag or the settings, or None to work it out for each session."""
    wanted = chosen or settings.get("task_type", str)
    known: tuple[TaskType, ...] = get_args(TaskType)
    if wanted and wanted not in known:
        raise PulseError(f"no task type is named '{wanted}'; choose from {', '.join(known)}")
    return next((task_type for task_type in known if task_type == wanted), None)
