"""A module's description of what it cares about and how it is woken."""

import time

import attrs

USUAL_THRESHOLD = 0.65


@attrs.frozen(kw_only=True)
class Agent:
    """The `[agent]` table. Without a command, questions go to stdout or to a callback."""

    command: tuple[str, ...] = ()
    directory: str | None = None
    timeout_seconds: float = 300.0
    label: str = "exit"
    acted_exit_codes: tuple[int, ...] = (0,)
    idle_exit_codes: tuple[int, ...] = (10,)
    """Not 1, which is how most programs crash."""
    session: str | None = None
    writes: tuple[str, ...] | None = None
    """Where the agent may write. None is anywhere."""
    show_output: bool = False
    """Whether the start of the command's output is logged and kept for `explain`."""


@attrs.frozen(kw_only=True)
class Fingerprint:
    """One module. Build it with `load_fingerprint`, which checks every value."""

    module_id: str
    question_template: str
    cluster: str = ""
    version: str = "1"
    default_threshold: float = USUAL_THRESHOLD
    scorer: str = "logistic"
    cooldown_seconds: float = 60.0
    burst: int = 5
    daily_cap: int = 50
    watch_directories: tuple[str, ...] = ()
    relevant_extensions: tuple[str, ...] = ()
    irrelevant_extensions: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    settle_seconds: float = 2.0
    watch_namespaces: tuple[str, ...] = ()
    high_relevance_keys: tuple[str, ...] = ()
    memory_directory: str | None = None
    watch_endpoints: tuple[str, ...] = ()
    poll_seconds: float = 300.0
    active_hours: tuple[float, float] | None = None
    active_days: tuple[int, ...] | None = None
    typical_interval_hours: float = 24.0
    clock_only: bool = False
    """It declares times and nothing to watch, so ticks wake it."""
    agent: Agent = Agent()
    notices: tuple[str, ...] = ()
    """What was ignored, such as a key that was not understood."""

    def is_active(self, local: time.struct_time) -> bool:
        """Whether a moment lies in the declared days and hours. The end hour is excluded."""
        if self.active_days is not None and local.tm_wday not in self.active_days:
            return False
        if self.active_hours is None:
            return True
        (start, end), hour = self.active_hours, local.tm_hour + local.tm_min / 60
        if start == end:
            end += 1
        return start <= hour < end if start < end else hour >= start or hour < end
