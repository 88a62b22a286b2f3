"""Which guests were backed up and when, from the backup tasks and from what the storage holds."""

import re
from collections.abc import Iterator

import attrs
from pulse_sessions import PulseError

from pulse_sessions_patrol._sources.proxmox.api import Api, Row
from pulse_sessions_patrol._units import BACKUP_STALE_S, as_number
from pulse_sessions_patrol.sources import Backup, Resource

_TASK_LIMIT = 1000
_LOG_LINE_LIMIT = 100_000
_OLD_JOBS_TO_READ = 3
_LOG_RESULT = re.compile(r"Finished Backup of VM (\d+)|Backup of VM (\d+) failed(?: - (.*))?")


class Backups:
    """Reads everything when it is made. `resources` holds the jobs, and whatever could not be read."""

    def __init__(self, api: Api, nodes: list[str], storages: list[Row], guests: list[Row], now: float) -> None:
        self.resources: list[Resource] = []
        self._api, self._now = api, now
        self._running = {str(guest.get("vmid")) for guest in guests}
        self._succeeded: dict[str, float] = {}
        self._failed: dict[str, tuple[float, str]] = {}
        self._problems: list[str] = []
        self._has_unnamed_guests = False
        self._unscheduled = {str(row.get("vmid")) for row in self._rows("cluster", "backup-info", "not-backed-up")}
        for node in nodes:
            self._read_tasks(node)
        self._read_storage(storages)
        if self._problems:
            problem = "; ".join(self._problems)
            self.resources.append(Resource(id="vzdump", kind="source", name="Proxmox backups", problem=problem))

    def added_to(self, guest: Resource, row: Row) -> Resource:
        vmid = str(row.get("vmid"))
        success = self._succeeded.get(vmid)
        failed_at, reason = self._failed.get(vmid, (0, ""))
        failure = reason if failed_at > (success or 0) else None
        if self._problems and not failure:  # What could not be read may hold a failure, so nothing is cleared.
            return guest
        is_fresh = success is not None and self._now - success <= BACKUP_STALE_S
        # A missing backup is an accusation: it needs a full view, and a guest old enough to have had one.
        is_new = success is None and (as_number(row.get("uptime")) or 0) < BACKUP_STALE_S
        can_tell = bool(self._succeeded) and not (self._problems or self._has_unnamed_guests or is_new)
        if vmid in self._unscheduled:
            backup = Backup(last_success=success, failure=failure, scheduled=False)
            return attrs.evolve(guest, backup=backup, concerns=("it is in no backup job",))
        if is_fresh or can_tell or failure:
            backup = Backup(last_success=success, failure=failure, scheduled=is_fresh or can_tell)
            return attrs.evolve(guest, backup=backup)
        return guest if self._has_unnamed_guests else attrs.evolve(guest, concerns=("no backup of it can be seen",))

    def _rows(self, *path: object, **parameters: str | float) -> list[Row]:
        try:
            return self._api.rows(*path, **parameters)
        except PulseError as error:
            self._problems.append(str(error))
            return []

    def _note(self, vmid: str, time: float, failure: str | None) -> None:
        if failure is None:
            self._succeeded[vmid] = max(time, self._succeeded.get(vmid, 0))
        else:
            self._failed[vmid] = max((time, failure), self._failed.get(vmid, (0, "")))

    def _read_tasks(self, node: str) -> None:
        tasks = self._rows("nodes", node, "tasks", typefilter="vzdump", limit=_TASK_LIMIT)
        ended = [(end, task) for task in tasks if (end := as_number(task.get("endtime")))]
        jobs = []
        for end, task in sorted(ended, key=lambda entry: entry[0], reverse=True):
            if task.get("id"):
                self._note(str(task["id"]), end, _failure(task))
            else:
                jobs.append((end, task))
        if jobs:
            self.resources.append(self._read_jobs(node, jobs))

    def _read_jobs(self, node: str, jobs: list[tuple[float, Row]]) -> Resource:
        """A job over several guests names them only in its log. It answers itself for what no running guest does."""
        recent = sum(self._now - end <= BACKUP_STALE_S for end, _ in jobs)
        results = [dict(self._logged(node, task)) for _, task in jobs[: recent + _OLD_JOBS_TO_READ]]
        for (end, _), by_guest in zip(jobs, results, strict=False):
            for vmid, reason in by_guest.items():
                self._note(vmid, end, reason)
        failure = _failure(jobs[0][1])
        if failed := {vmid: reason for vmid, reason in results[0].items() if reason}:
            others = [f"guest {vmid}: {reason}" for vmid, reason in failed.items() if vmid not in self._running]
            failure = "; ".join(others) or None
        last_success = next((end for end, task in jobs if not _failure(task)), None)
        names_nobody = last_success is not None and not any(results)
        self._has_unnamed_guests |= names_nobody
        backup = Backup(last_success=last_success, failure=failure, scheduled=names_nobody)
        return Resource(id=f"vzdump/{node}", kind="backup", name=f"the backup job on {node}", backup=backup)

    def _logged(self, node: str, task: Row) -> Iterator[tuple[str, str | None]]:
        try:
            lines = self._api.rows("nodes", node, "tasks", task.get("upid"), "log", limit=_LOG_LINE_LIMIT)
        except PulseError:  # Logs are rotated away before their tasks are. The job's own status still counts.
            self._has_unnamed_guests |= self._now - (as_number(task.get("endtime")) or 0) <= BACKUP_STALE_S
            return
        for line in lines:
            if match := _LOG_RESULT.search(str(line.get("t"))):
                yield (match[1], None) if match[1] else (match[2], match[3] or "the backup failed")

    def _read_storage(self, storages: list[Row]) -> None:
        """A token that may only audit gets an empty list, so an empty list proves nothing."""
        places = {
            (row.get("storage"), None if as_number(row.get("shared")) else row.get("node")): row
            for row in storages
            if "backup" in str(row.get("content")).split(",") and row.get("status") == "available"
        }
        for row in places.values():
            try:
                path = ("nodes", row.get("node"), "storage", row.get("storage"), "content")
                volumes = self._api.rows(*path, content="backup")
            except PulseError as error:
                if " answered 403 " not in str(error):  # The same lack of rights, as some versions report it.
                    self._problems.append(str(error))
                continue
            for volume in volumes:
                if (made := as_number(volume.get("ctime"))) and volume.get("vmid"):
                    self._note(str(volume["vmid"]), made, None)


def _failure(task: Row) -> str | None:
    status = str(task.get("status") or "unknown status")
    return None if status == "OK" or status.startswith("WARNINGS") else status
