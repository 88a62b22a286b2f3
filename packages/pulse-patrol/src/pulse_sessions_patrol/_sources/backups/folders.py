"""Folders that a backup job writes to."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath

import attrs
from pulse_sessions import CannotLook, PulseError, Settings

from pulse_sessions_patrol._setting_names import check_keys, right_place
from pulse_sessions_patrol._sources.backups import plausibility
from pulse_sessions_patrol._sources.backups.plausibility import SLIVER_SHARE
from pulse_sessions_patrol._units import BACKUP_STALE_S, DAY, HOUR, MINUTE, byte_size
from pulse_sessions_patrol.sources import Backup, Context, Resource

_STILL_WRITING_S = 10 * MINUTE
_SAME_RUN_S = 30 * MINUTE
_MOST_KINDS_OF_NOTE = 5


@attrs.frozen(kw_only=True)
class _Place:
    path: Path
    pattern: str | None
    min_bytes: int | None
    max_age_hours: float | None


@attrs.frozen(order=True)
class _Entry:
    time: float
    path: PurePath
    """Inside the backup folder."""
    size: int | None = attrs.field(order=False)
    """0 if it holds nothing. None for a folder with something in it, such as a snapshot."""


def collect(context: Context) -> Iterator[Resource]:
    """One resource for each entry of `[patrol.backups]`."""
    if not (folders := context.settings.table("patrol.backups")):
        raise CannotLook("not set up")
    for name, setting in folders.items():
        resource = Resource(id=f"backup/{name}", kind="backup", name=name)
        hint = f"; if it is the setting of that name, {place}" if (place := right_place(name)) else ""
        try:
            yield _inspect(resource, _place(setting), context)
        except OSError as error:
            path = "it" if hint else error.filename  # A misplaced webhook's address is a secret.
            yield attrs.evolve(resource, problem=f"cannot read {path}: {error.strerror}{hint}")
        except (PulseError, ValueError, NotImplementedError) as error:  # The last two are glob's, for a bad pattern.
            yield attrs.evolve(resource, problem=f"patrol.backups.{name}: {error}{hint}")


def _place(setting: object) -> _Place:
    own = Settings({"backup": setting if isinstance(setting, dict) else {"path": setting}})
    check_keys(own, "backup", attrs.fields_dict(_Place))
    if (path := own.get("backup.path", str)) is None:
        raise PulseError('it must be a folder, or { path = "...", pattern = "..." }')
    return _Place(
        path=Path(path).expanduser(),
        pattern=own.get("backup.pattern", str),
        min_bytes=own.get("backup.min_bytes", int),
        max_age_hours=own.get("backup.max_age_hours", float),
    )


def _inspect(resource: Resource, place: _Place, context: Context) -> Resource:
    os.scandir(place.path).close()  # glob would take an unreadable folder for an empty one.
    backup = Backup(max_age=place.max_age_hours * HOUR if place.max_age_hours else None)
    # A file dated in the future would pass for a fresh backup until that day. Clocks may differ by a time zone.
    entries = sorted(entry for entry in _entries(place) if entry.time <= context.now + DAY)
    if holds_archives := _holds_archives(entries):
        entries = _without_notes(entries)
    if not entries:
        return attrs.evolve(resource, backup=backup, detail=f"no backup in {place.path} matches {place.pattern or '*'}")
    by_series: dict[str, list[_Entry]] = {}
    for entry in entries:
        by_series.setdefault(plausibility.series_of(entry.path), []).append(entry)
    good, failures, is_writing = [], [], False
    for key, series in by_series.items():
        is_current = entries[-1].time - series[-1].time <= (backup.max_age or BACKUP_STALE_S)
        # Sizes say nothing in a mirror of someone's files, or in the chunks of a deduplicating tool.
        is_archive = holds_archives and plausibility.is_archive(series[-1].path)
        has_content = any(entry.size != 0 for entry in series)
        is_export = len(by_series) == 1 and plausibility.is_dated_export(series[-1].path)
        is_sized = is_archive or ((is_export or place.pattern is not None) and has_content)
        usual = _usual_size(f"{resource.id}/{key}", series, context) if is_sized and is_current else None
        judged = [(run[-1], _fault(run, usual, place)) for run in _runs(series)]
        good += [entry for entry, fault in judged if not fault]
        # A file that is still being written is neither a success nor a failure yet.
        finished = [fault for entry, fault in judged if not fault or context.now - entry.time > _STILL_WRITING_S]
        is_writing |= not finished and has_content
        # An empty file on its own, such as `done`, is a marker rather than a backup that went wrong.
        is_backup = is_sized or len(by_series) == 1 or (series[-1] is entries[-1] and has_content)
        if finished and finished[-1] and is_current and is_backup:
            failures.append(finished[-1])
    if is_writing and not good and not failures:
        return attrs.evolve(resource, detail="the only backup is being written")
    newest = max(good, default=None)
    backup = attrs.evolve(backup, last_success=newest.time if newest else None, failure="; ".join(failures) or None)
    detail = f"{newest.path.name} in {place.path}" if newest else str(place.path)
    return attrs.evolve(resource, backup=backup, detail=detail)


def _holds_archives(entries: Sequence[_Entry]) -> bool:
    """Whether a folder is one of archives and a few other files, and not a mirror that happens to have some."""
    others = [entry for entry in entries if not plausibility.is_archive(entry.path)]
    is_mostly_archives = 2 * sum(entry.size or 0 for entry in others) <= sum(entry.size or 0 for entry in entries)
    other_kinds = {plausibility.series_of(entry.path) for entry in others}
    return len(others) < len(entries) and is_mostly_archives and len(other_kinds) <= _MOST_KINDS_OF_NOTE


def _without_notes(entries: list[_Entry]) -> list[_Entry]:
    """Beside archives, a much smaller file of another type is a note about them, such as a status file."""
    least = SLIVER_SHARE * max(entry.size or 0 for entry in entries)
    return [each for each in entries if plausibility.is_archive(each.path) or each.size is None or each.size >= least]


def _runs(series: Sequence[_Entry]) -> list[list[_Entry]]:
    """Files written close together are one backup, such as the parts of a split archive."""
    runs: list[list[_Entry]] = []
    for entry in series:
        if runs and _is_same_run(runs[-1][-1], entry):
            runs[-1].append(entry)
        else:
            runs.append([entry])
    return runs


def _is_same_run(earlier: _Entry, later: _Entry) -> bool:
    if not (earlier.size and later.size) or later.time - earlier.time > _SAME_RUN_S:
        return False
    return not plausibility.differ_only_in_time(earlier.path, later.path)


def _usual_size(key: str, series: Sequence[_Entry], context: Context) -> float | None:
    """From the files that are there, or from an earlier patrol if a job has since overwritten or deleted those."""
    sizes = [size for run in _runs(series) if (size := sum(entry.size or 0 for entry in run))]
    if (usual := plausibility.usual_size(sizes)) is None:
        return None
    for _, remembered in context.record(f"size/{key}", usual)[:1]:
        if max(sizes) < SLIVER_SHARE * remembered:
            context.record(f"size/{key}", usual := remembered)
    return usual


def _fault(run: Sequence[_Entry], usual: float | None, place: _Place) -> str | None:
    if run[-1].size is None:
        return None
    name, size = run[-1].path.name, sum(entry.size or 0 for entry in run)
    if not size:
        return f"the newest backup, {name}, is empty"
    if place.min_bytes is not None:
        limit = f"under the {byte_size(place.min_bytes)} of min_bytes"
        return f"the newest backup, {name}, has {byte_size(size)}, {limit}" if size < place.min_bytes else None
    if usual and size < SLIVER_SHARE * usual:
        return f"the newest backup, {name}, has {byte_size(size)}, where {byte_size(usual)} is usual (see min_bytes)"
    return None


def _entries(place: _Place) -> Iterator[_Entry]:
    """What may be a backup. A pattern may also match folders, and logs if it asks for them by name."""
    wants_everything = place.pattern is not None and plausibility.is_bookkeeping(PurePath(place.pattern))
    for path in place.path.glob(place.pattern or "**/*"):
        inside = path.relative_to(place.path)
        if plausibility.is_bookkeeping(inside) and not wants_everything:
            continue
        try:
            status = path.stat()
            if not path.is_dir():
                is_empty = plausibility.holds_nothing(path, status.st_size) if path.is_file() else True
                yield _Entry(status.st_mtime, inside, 0 if is_empty else status.st_size)
            elif place.pattern:
                yield _Entry(status.st_mtime, inside, None if any(path.iterdir()) else 0)
        except FileNotFoundError:  # Rotated away meanwhile, or a dangling link.
            continue
