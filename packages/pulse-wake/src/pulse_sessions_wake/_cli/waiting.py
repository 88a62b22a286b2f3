"""What a module has still to ask about, and why, for `status` and `explain`."""

from collections import Counter
from pathlib import Path
from typing import Any

from pulse_sessions.text import redact

from pulse_sessions_wake._model.arguments import one_line
from pulse_sessions_wake._model.fingerprint import Fingerprint
from pulse_sessions_wake._store.database import Store
from pulse_sessions_wake._watching.files import Files
from pulse_sessions_wake._watching.scan import differences

DELAYS = {
    "queued": "it is next in line",
    "asking": "the agent has the question now",
    "cooldown": "the module is in its cooldown",
    "daily_cap": "the daily cap is reached, until midnight",
    "interrupted": "its question was interrupted, and will be asked again",
    "not_delivered": "the agent could not start, and is tried again each minute",
    "maybe_own_write": "it may be the agent's own write, so it waits up to an hour to join another question",
    "stopped": "the watcher is not running",
    "agent_running": "it will be scored when the agent has finished",
    "settling": "it will be scored once it has settled",
}
_SHOWN = 5


def waiting_events(name: str, module: Fingerprint | None, store: Store, is_running: bool) -> list[dict[str, Any]]:
    """The queue, and then the changed files that have not been scored yet, whose `id` is None."""
    queued = list(store.queue(name))
    entries = [(item.id, item.location, item.since, item.delay if is_running else "stopped") for item in queued]
    unscored: list[tuple[None, str, float, str]] = []
    if module:
        files, known = Files(module), store.known_files(name)
        is_asking = any(item.delay == "asking" for item in queued)
        why = "stopped" if not is_running else "agent_running" if is_asking else "settling"
        for root in files.roots:
            if (known.watched_since(root) or (0, False))[1] and Path(root).is_dir():
                unscored += [(None, one_line(redact(d.path)), d.at, why) for d in differences(root, files, known)]
    return [dict(zip(("id", "location", "since", "reason"), each, strict=True)) for each in (*entries, *unscored)]


def waiting_lines(waiting: list[dict[str, Any]]) -> list[str]:
    """A heading for each reason, with the first few locations under it."""
    lines = []
    for reason, count in Counter(each["reason"] for each in waiting).items():
        locations = [each["location"] for each in waiting if each["reason"] == reason]
        lines += [f"Waiting ({count:,}): {DELAYS[reason]}", *(f"  {each}" for each in locations[:_SHOWN])]
        if count > _SHOWN:
            lines.append(f"  and {count - _SHOWN:,} more")
    return lines or ["Nothing is waiting"]
