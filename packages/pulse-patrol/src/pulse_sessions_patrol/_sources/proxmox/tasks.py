"""One node's backup tasks, and what their logs say of each guest."""

import re
from collections.abc import Iterator, Mapping

import attrs
from pulse_sessions import PulseError

from pulse_sessions_patrol._sources.proxmox.api import Api, Row
from pulse_sessions_patrol._units import as_number

_TASK_LIMIT = 1000
_LOG_LINE_LIMIT = 100_000
_OLD_LOGS_TO_READ = 3
_RESULT = re.compile(r"Finished Backup of VM (\d+)|Backup of VM (\d+) failed(?: - (.*))?")
_COMMAND = re.compile(r"starting new backup job: vzdump(.*)")
_STORAGE = re.compile(r"--storage ([\w.-]+)|storage '([\w.-]+)'")
_SELECTION = re.compile(r"^[ \d]*\d|--pool \S+|--all 1")


@attrs.frozen(kw_only=True)
class Task:
    """One finished run of vzdump."""

    start: float
    end: float
    failure: str | None
    guest: str | None
    """Set if it backed up a single guest. A job over several names them only in its log."""
    results: Mapping[str, str | None] = attrs.field(factory=dict)
    """For each guest that it is known to have tried, why that failed, or None."""
    storage: str | None = None
    selection: str | None = None
    """How its command chose the guests. With `storage`, this tells one job from another."""
    has_log: bool = False

    def is_same_job(self, other: "Task") -> bool:
        """Whether nothing that is known of the two tells them apart."""
        pairs = (self.storage, other.storage), (self.selection, other.selection)
        return all(None in pair or pair[0] == pair[1] for pair in pairs)


def read_tasks(api: Api, node: str, since: float) -> Iterator[Task]:
    """Newest first. Logs are read for those that ended after `since`, and for a few before."""
    rows = api.rows("nodes", node, "tasks", typefilter="vzdump", limit=_TASK_LIMIT)
    ended = [(end, row) for row in rows if (end := as_number(row.get("endtime")))]
    old_logs = 0
    for end, row in sorted(ended, key=lambda entry: entry[0], reverse=True):
        guest, failure = str(row["id"]) if row.get("id") else None, _failure(row)
        start = as_number(row.get("starttime")) or end
        task = Task(start=start, end=end, failure=failure, guest=guest, results={guest: failure} if guest else {})
        old_logs += end < since
        yield _with_log(task, api, node, row) if old_logs <= _OLD_LOGS_TO_READ and row.get("upid") else task


def _with_log(task: Task, api: Api, node: str, row: Row) -> Task:
    try:
        lines = [
            str(line.get("t")) for line in api.rows("nodes", node, "tasks", row["upid"], "log", limit=_LOG_LINE_LIMIT)
        ]
    except PulseError:  # Logs are rotated away before their tasks are. The task's own status still counts.
        return task
    results = dict(task.results)
    for match in filter(None, map(_RESULT.search, lines)):
        results[match[1] or match[2]] = None if match[1] else match[3] or "the backup failed"
    command = next((match[1] for match in map(_COMMAND.search, lines) if match), "")
    storage, selection = _STORAGE.search(f"{command} {task.failure}"), _SELECTION.search(command)
    return attrs.evolve(
        task,
        results=results,
        storage=(storage[1] or storage[2]) if storage else None,
        selection=" ".join(sorted(selection[0].split())) if selection else None,
        has_log=True,
    )


def _failure(row: Row) -> str | None:
    status = str(row.get("status") or "unknown status")
    return None if status == "OK" or status.startswith("WARNINGS") else status
