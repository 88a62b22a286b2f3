"""Reads every source. One that fails becomes a resource with a problem, so that the failure is reported."""

import hashlib
from collections.abc import Iterable, Mapping
from typing import Literal

import attrs
from pulse_sessions import CannotLook, PulseError, resolve
from pulse_sessions.text import printable, quote, redact

from pulse_sessions_patrol._units import as_number
from pulse_sessions_patrol.sources import Check, Context, PatrolSource, Resource

_MAX_ID = 200
_PERCENTAGES = ("cpu", "memory", "cpu_now", "memory_now", "disk", "inodes")


class NothingFound(CannotLook):
    """A source looked and this machine has none of what it reads. That is no fault, unless it had some before."""


@attrs.frozen
class SourceResult:
    """How reading one source went."""

    status: Literal["ok", "partial", "failed", "skipped"]
    resources: int = 0
    reason: str | None = None


@attrs.frozen
class Snapshot:
    """Everything that one look at the infrastructure found. Its text is redacted and printable."""

    now: float
    resources: Mapping[str, Resource]
    origins: Mapping[str, str]
    """The source of each resource."""
    sources: Mapping[str, SourceResult]
    empty: frozenset[str] = frozenset()
    """The sources that were skipped because they found nothing to read."""

    def has_answered(self, source: str) -> bool:
        """Whether a source was read to its end."""
        return source in self.sources and self.sources[source].status in ("ok", "partial")


def gather(sources: Iterable[PatrolSource], context: Context) -> Snapshot:
    """Reads the sources in turn."""
    empty: set[str] = set()
    resources: dict[str, Resource] = {}
    origins, results = {}, {}
    for source in sources:
        found, results[source.name] = _ask(source, context, empty)
        for resource in found:
            unique, copy = resource.id, 1
            while unique in resources:
                copy += 1
                unique = f"{resource.id}#{copy}"
            resources[unique], origins[unique] = attrs.evolve(resource, id=unique), source.name
    return Snapshot(context.now, resources, origins, results, frozenset(empty))


def failure_id(source_name: str) -> str:
    """The resource that stands in for a source while it fails."""
    return f"source/{source_name}"


def _ask(source: PatrolSource, context: Context, empty: set[str]) -> tuple[list[Resource], SourceResult]:
    found: list[Resource] = []
    try:
        for resource in resolve(source.collect)(context):
            found.append(_cleaned(resource))
        if not found:
            raise PulseError("it reported no resources")
    except CannotLook as reason:
        if isinstance(reason, NothingFound):
            empty.add(source.name)
        return found, SourceResult("skipped", len(found), quote(str(reason)))
    except Exception as error:
        cause = quote(str(error) if isinstance(error, PulseError) else f"{type(error).__name__}: {error}", 400)
        failure = Resource(id=failure_id(source.name), kind="source", name=source.name, problem=cause)
        return [*found, failure], SourceResult("failed", len(found), cause)
    has_gaps = any(resource.problem or resource.reachable is False for resource in found)
    return found, SourceResult("partial" if has_gaps else "ok", len(found))


def _cleaned(resource: Resource) -> Resource:
    health, backup = resource.health, resource.backup
    if health:
        health = attrs.evolve(health, reasons=tuple(map(quote, health.reasons)), readings=_numbers(health.readings))
    if backup:
        failure = quote(backup.failure) if backup.failure else None
        backup = attrs.evolve(
            backup,
            failure=failure,
            last_success=as_number(backup.last_success),
            max_age=as_number(backup.max_age),
            destination=quote(backup.destination),
        )
    return attrs.evolve(
        resource,
        id=_safe_id(resource.id),
        kind=quote(resource.kind, 30),
        name=quote(resource.name or resource.id, 80),
        detail=quote(resource.detail),
        concerns=tuple(map(quote, resource.concerns)),
        problem=quote(resource.problem, 400) if resource.problem else None,
        health=health,
        backup=backup,
        checks=tuple(map(_cleaned_check, resource.checks)),
        listed_in=quote(resource.listed_in),
        **{name: as_number(getattr(resource, name)) for name in _PERCENTAGES},  # type: ignore[arg-type]
    )


def _cleaned_check(check: Check) -> Check:
    fault = None if check.fault is None else quote(check.fault, 400)
    return attrs.evolve(check, signal=quote(check.signal, 40), fault=fault, readings=_numbers(check.readings))


def _numbers(readings: Mapping[str, float]) -> dict[str, float]:
    return {quote(name): number for name, value in readings.items() if (number := as_number(value)) is not None}


def _safe_id(raw: str) -> str:
    """The id as it is, or a harmless form of it that stays distinct from others."""
    if raw and raw.isprintable() and len(raw) <= _MAX_ID and redact(printable(raw)) == raw:
        return raw
    return f"{quote(raw, _MAX_ID - 9)}~{hashlib.sha256(raw.encode(errors='backslashreplace')).hexdigest()[:8]}"
