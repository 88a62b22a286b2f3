"""Helpers for the labels, positions and quotes of findings."""

from collections.abc import Iterable

from pulse_sessions.activity import Action


def times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")


def positions(actions: Iterable[Action]) -> tuple[int, ...]:
    return tuple(action.position for action in actions)


def call_and_error(action: Action) -> tuple[str, ...]:
    return tuple(filter(None, (action.title, action.error_line)))
