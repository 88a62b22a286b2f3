"""The cluster's backup jobs: which guests each covers, where it saves them and how often."""

import itertools
import re
from collections.abc import Iterable

from pulse_sessions_patrol._sources.proxmox.api import Row
from pulse_sessions_patrol._units import BACKUP_STALE_S, DAY, as_number

_DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_NAMED_PERIODS = {"weekly": 7, "monthly": 31, "quarterly": 92, "semiannually": 184, "yearly": 366, "annually": 366}
_WEEKDAYS = re.compile(r"({0})[a-z]*(?:(?:\.\.|-)({0})[a-z]*)?".format("|".join(_DAYS)))
_DATE = re.compile(r"(?:[\d*]+-)?([\d*,./]+)-([\d*,./]+)")


def expected_backups(guest: Row, jobs: Iterable[Row]) -> dict[str | None, float]:
    """For each storage that an enabled job saves this guest to, the greatest age that its backup may have."""
    limits: dict[str | None, float] = {}
    for job in jobs:
        if as_number(job.get("enabled", 1)) and _covers(job, guest):
            storage = str(job["storage"]) if job.get("storage") else None
            limit = max(BACKUP_STALE_S, (days_between_runs(str(job.get("schedule") or job.get("dow") or "")) + 1) * DAY)
            limits[storage] = min(limit, limits.get(storage, limit))
    return limits


def days_between_runs(schedule: str) -> int:
    """The longest gap in a calendar event such as `mon..fri 02:00`. Where that is hard to tell, it errs long."""
    schedule = schedule.strip().lower()
    if schedule in _NAMED_PERIODS:
        return _NAMED_PERIODS[schedule]
    days = set()
    for first, last in _WEEKDAYS.findall(schedule):
        start = _DAYS.index(first)
        days |= {(start + step) % 7 for step in range((_DAYS.index(last or first) - start) % 7 + 1)}
    if (date := _DATE.search(schedule)) and date.groups() != ("*", "*"):
        return 366 if date[1] != "*" else 35 if days else 31
    ordered = sorted(days)
    return max((later - day for day, later in itertools.pairwise([*ordered, ordered[0] + 7]))) if days else 1


def _covers(job: Row, guest: Row) -> bool:
    if job.get("node") and job["node"] != guest.get("node"):
        return False
    vmid = str(guest.get("vmid"))
    if as_number(job.get("all")):
        return vmid not in re.findall(r"\d+", str(job.get("exclude") or ""))
    if job.get("pool"):
        return bool(job["pool"] == guest.get("pool"))
    return vmid in re.findall(r"\d+", str(job.get("vmid") or ""))
