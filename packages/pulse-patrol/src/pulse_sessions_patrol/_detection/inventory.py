"""Faults that show only against earlier runs: a drive that is gone, and a filesystem that is gone or read-only."""

from collections.abc import Iterator, Mapping

import attrs

from pulse_sessions_patrol._sources.gather import Snapshot
from pulse_sessions_patrol._units import local_time
from pulse_sessions_patrol.sources import Check, Resource

_HARDWARE = ("disk", "array")


@attrs.frozen(kw_only=True)
class Sighting:
    """The latest run in which a drive or an array was identified, or a filesystem was writable."""

    resource_id: str
    source: str
    kind: str
    name: str
    listed_in: str
    peers: int
    """How many resources the same list held."""
    time: float


def sightings(snapshot: Snapshot) -> Iterator[Sighting]:
    """What to remember of this run."""
    for resource in snapshot.resources.values():
        if resource.read_only is False or (resource.kind in _HARDWARE and not _is_anonymous(resource)):
            source = snapshot.origins[resource.id]
            peers = len(_hardware(snapshot, source, resource.listed_in)) if resource.kind in _HARDWARE else 0
            facts = {"kind": resource.kind, "name": resource.name, "listed_in": resource.listed_in}
            yield Sighting(resource_id=resource.id, source=source, peers=peers, time=snapshot.now, **facts)


def with_history(snapshot: Snapshot, earlier: Mapping[str, Sighting]) -> Snapshot:
    """The snapshot with `missing` and `read_only` checks, and a resource for each drive that is gone."""
    resources, origins = dict(snapshot.resources), dict(snapshot.origins)
    for resource in snapshot.resources.values():
        is_expected = resource.kind in _HARDWARE or (resource.id in earlier and earlier[resource.id].listed_in)
        checks = [Check(signal="missing")] if is_expected else []
        if resource.read_only is False:
            checks.append(Check(signal="read_only"))
        elif resource.read_only and (seen := earlier.get(resource.id)):
            evidence = f"it is mounted read-only, and was writable at {local_time(seen.time)}"
            checks.append(Check(signal="read_only", fault=evidence, severity="critical"))
        if checks := [check for check in checks if all(check.signal != own.signal for own in resource.checks)]:
            resources[resource.id] = attrs.evolve(resource, checks=(*resource.checks, *checks))
    for seen in earlier.values():
        if seen.resource_id not in resources and _is_missing(seen, snapshot, earlier):
            check = Check(signal="missing", fault=f"it is no longer listed; it was last seen {local_time(seen.time)}")
            resources[seen.resource_id] = Resource(id=seen.resource_id, kind=seen.kind, name=seen.name, checks=(check,))
            origins[seen.resource_id] = seen.source
    return attrs.evolve(snapshot, resources=resources, origins=origins)


def _is_missing(seen: Sighting, snapshot: Snapshot, earlier: Mapping[str, Sighting]) -> bool:
    """Only if the list that held it was read again, and no drive that could not be identified may be it."""
    if (result := snapshot.sources.get(seen.source)) is None or result.status == "failed":
        return False
    if seen.kind not in _HARDWARE:  # Removable media come and go. A filesystem that is always mounted has a list.
        return seen.kind == "filesystem" and bool(seen.listed_in) and snapshot.has_answered(seen.source)
    listed = _hardware(snapshot, seen.source, seen.listed_in)
    if not listed:
        read = (resource for resource in snapshot.resources.values() if snapshot.origins[resource.id] == seen.source)
        has_none = result.status == "ok" and not any(resource.kind in _HARDWARE for resource in read)
        return not seen.listed_in and (has_none or seen.source in snapshot.empty)
    anonymous = [resource for resource in listed if _is_anonymous(resource) and resource.id not in earlier]
    is_in_its_place = any(seen.name.partition(" (")[0] == resource.name for resource in anonymous)
    return not (is_in_its_place or (anonymous and len(listed) >= seen.peers))  # Device names may change at a boot.


def _hardware(snapshot: Snapshot, source: str, listed_in: str) -> list[Resource]:
    resources = (resource for resource in snapshot.resources.values() if snapshot.origins[resource.id] == source)
    return [resource for resource in resources if resource.kind in _HARDWARE and resource.listed_in == listed_in]


def _is_anonymous(resource: Resource) -> bool:
    """A drive that is asleep or unreadable gives no serial number, so it is listed under its device name."""
    if resource.kind != "disk" or Check(signal="missing") in resource.checks:  # Its source knows it without reading it.
        return False
    return resource.health is None or (resource.health.verdict == "unknown" and bool(resource.problem))
