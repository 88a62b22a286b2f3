"""Judges each guest's backups and each job, from the backup tasks and from what the storage holds."""

import re

import attrs
from pulse_sessions import PulseError

from pulse_sessions_patrol._sources.proxmox.api import Api, Row
from pulse_sessions_patrol._sources.proxmox.jobs import expected_backups
from pulse_sessions_patrol._sources.proxmox.tasks import Task, read_tasks
from pulse_sessions_patrol._units import BACKUP_STALE_S, as_number
from pulse_sessions_patrol.sources import Backup, Resource


@attrs.frozen
class _Attempt:
    time: float
    storage: str | None
    """None if it is not known."""
    failure: str | None = None

    def went_to(self, storage: str | None) -> bool:
        return None in (storage, self.storage) or storage == self.storage


class Backups:
    """Reads everything when it is made. `resources` holds the jobs, and whatever could not be read."""

    def __init__(self, api: Api, nodes: list[str], storages: list[Row], guests: list[Row], now: float) -> None:
        self.resources: list[Resource] = []
        self._api, self._now = api, now
        self._guests = {str(guest.get("vmid")): guest for guest in guests}
        self._attempts: dict[str, list[_Attempt]] = {}
        self._tasks: list[Task] = []
        self._problems: list[str] = []
        self._has_unnamed_guests = False
        self._unscheduled = {str(row.get("vmid")) for row in self._rows("cluster", "backup-info", "not-backed-up")}
        self._notes: tuple[str, ...] = ()
        try:
            jobs = api.rows("cluster", "backup")
        except PulseError as error:  # Each guest can still be judged by its newest backup.
            jobs, self._notes = [], (f"the jobs cannot be told apart: {error}",)
        self._expected = {vmid: expected_backups(guest, jobs) for vmid, guest in self._guests.items()}
        self._horizon = max((age for ages in self._expected.values() for age in ages.values()), default=BACKUP_STALE_S)
        for node in nodes:
            self._read_tasks(node)
        self._read_storage(storages)
        if self._problems:
            problem = "; ".join(self._problems)
            self.resources.append(Resource(id="vzdump", kind="source", name="Proxmox backups", problem=problem))

    def added_to(self, guest: Resource, row: Row) -> Resource:
        """The guest with the state of its backups. If several jobs save it, the one that is most overdue counts."""
        vmid = str(row.get("vmid"))
        failure = self._failure(vmid)
        if self._problems and not failure:  # What could not be read may hold a failure, so nothing is cleared.
            return guest
        expected = self._expected[vmid] or {None: BACKUP_STALE_S}
        storage = max(expected, key=lambda each: (self._now - (self._last_success(vmid, each) or 0)) / expected[each])
        success, limit = self._last_success(vmid, storage), expected[storage]
        backup = Backup(last_success=success, failure=failure, max_age=limit, destination=storage or "")
        if vmid in self._unscheduled and not self._expected[vmid]:
            return attrs.evolve(
                guest, backup=attrs.evolve(backup, scheduled=False), concerns=("it is in no backup job",)
            )
        is_fresh = success is not None and self._now - success <= limit
        # Calling a backup missing takes a full view, a reason to expect one, and a guest old enough to have had one.
        is_new = success is None and (as_number(row.get("uptime")) or 0) < limit
        is_expected = bool(self._expected[vmid]) or any(self._last_success(each, None) for each in self._attempts)
        can_tell = is_expected and not (self._problems or self._has_unnamed_guests or is_new)
        if is_fresh or can_tell or failure:
            return attrs.evolve(guest, backup=attrs.evolve(backup, scheduled=is_fresh or can_tell))
        return guest if self._has_unnamed_guests else attrs.evolve(guest, concerns=("no backup of it can be seen",))

    def _last_success(self, vmid: str, storage: str | None) -> float | None:
        attempts = self._attempts.get(vmid, [])
        return max((each.time for each in attempts if not each.failure and each.went_to(storage)), default=None)

    def _failure(self, vmid: str) -> str | None:
        """A job's failure stands until a backup reaches the same storage. Any backup makes up for one run by hand."""
        for attempt in sorted(self._attempts.get(vmid, []), key=lambda each: -each.time):
            storage = attempt.storage if attempt.storage in self._expected[vmid] else None
            if attempt.failure and attempt.time > (self._last_success(vmid, storage) or 0):
                return f"to {attempt.storage}: {attempt.failure}" if attempt.storage else attempt.failure
        return None

    def _rows(self, *path: object, **parameters: str | float) -> list[Row]:
        try:
            return self._api.rows(*path, **parameters)
        except PulseError as error:
            self._problems.append(str(error))
            return []

    def _read_tasks(self, node: str) -> None:
        try:
            tasks = list(read_tasks(self._api, node, self._now - self._horizon))
        except PulseError as error:
            self._problems.append(str(error))
            return
        self._tasks += tasks
        for task in tasks:
            for vmid, failure in task.results.items():
                self._attempts.setdefault(vmid, []).append(_Attempt(task.end, task.storage, failure))
        if runs := [task for task in tasks if not task.guest]:
            self.resources.append(self._jobs_of(node, runs))

    def _jobs_of(self, node: str, runs: list[Task]) -> Resource:
        """The failures that no running guest shows: of a job as a whole, or of a stopped guest."""
        latest: list[Task] = []
        for run in runs:
            is_current = not latest or self._now - run.end <= self._horizon
            if is_current and not any(map(run.is_same_job, latest)):
                latest.append(run)
        failures = []
        for run in latest:
            if failed := {vmid: reason for vmid, reason in run.results.items() if reason}:
                failures += [f"guest {vmid}: {reason}" for vmid, reason in failed.items() if vmid not in self._guests]
            elif run.failure:
                failures.append(run.failure)
        last_success = next((run.end for run in runs if not run.failure), None)
        names_nobody = last_success is not None and not any(run.results for run in runs)
        lacks_a_log = any(not run.has_log and self._now - run.end <= BACKUP_STALE_S for run in runs)
        self._has_unnamed_guests |= names_nobody or lacks_a_log
        failure = "; ".join(failures) or None
        backup = Backup(last_success=last_success, failure=failure, scheduled=names_nobody, max_age=self._horizon)
        name = f"the backup jobs on {node}"
        return Resource(id=f"vzdump/{node}", kind="backup", name=name, backup=backup, concerns=self._notes)

    def _read_storage(self, storages: list[Row]) -> None:
        """A token that may only audit gets an empty list, so an empty list proves nothing."""
        places = {
            (row.get("storage"), None if as_number(row.get("shared")) else row.get("node")): row
            for row in storages
            if "backup" in str(row.get("content")).split(",") and row.get("status") == "available"
        }
        found = []
        for row in places.values():
            try:
                path = ("nodes", row.get("node"), "storage", row.get("storage"), "content")
                volumes = self._api.rows(*path, content="backup")
            except PulseError as error:
                if " answered 403 " not in str(error):  # The same lack of rights, as some versions report it.
                    self._problems.append(str(error))
                continue
            for volume in volumes:
                if (made := as_number(volume.get("ctime"))) and self._is_ours(volume, made, row):
                    found.append((str(volume["vmid"]), _Attempt(made, str(row.get("storage")))))
        for vmid, attempt in found:
            self._attempts.setdefault(vmid, []).append(attempt)

    def _is_ours(self, volume: Row, made: float, storage: Row) -> bool:
        """Clusters that share a backup server each have a guest 100, and their backups are listed together."""
        vmid = str(volume.get("vmid"))
        if (guest := self._guests.get(vmid)) is None or volume.get("subtype") not in (None, guest.get("type")):
            return False
        if not as_number(storage.get("shared")) and storage.get("plugintype") != "pbs":
            return True
        if any(task.start <= made <= task.end and not task.results for task in self._tasks if not task.failure):
            return True  # Made during one of our jobs whose log is gone.
        notes = str(volume.get("notes") or "")
        if notes and str(guest.get("name")) not in re.split(r"[^\w.-]+", notes):  # By default they hold its name.
            return False
        # Names repeat too, so on a backup server this cluster's own record of the guest comes first.
        has_record = any(attempt.went_to(str(storage.get("storage"))) for attempt in self._attempts.get(vmid, []))
        return not (has_record and storage.get("plugintype") == "pbs")
