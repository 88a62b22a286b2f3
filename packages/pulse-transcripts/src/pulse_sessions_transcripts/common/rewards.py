"""A task's own reward, as the `reward` key of a session's details."""

from collections.abc import Iterable

from pulse_sessions.loading import as_mapping

_GRADES = {"c": 1.0, "p": 0.5, "i": 0.0, "n": 0.0, "yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}


def reward_in(*records: object) -> dict[str, float]:
    """From the first of these records that has a `reward` or says whether the task was `resolved`."""
    return first_reward(as_mapping(record).get(key) for record in records for key in ("reward", "resolved"))


def first_reward(values: Iterable[object]) -> dict[str, float]:
    """The first value that is a number or one of Inspect's grades, such as `C` for correct. Empty without one."""
    for value in values:
        number = _GRADES.get(value.lower()) if isinstance(value, str) else value
        if isinstance(number, int | float) and abs(number) < 1e15:
            return {"reward": float(number)}
    return {}
