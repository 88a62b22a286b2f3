"""Asks every source, so that a failure is a resource with a problem and never silence."""

import hashlib
from collections.abc import Iterable, Mapping
from typing import Literal

import attrs
from pulse_sessions import CannotLook, PulseError, resolve
from pulse_sessions.text import printable, quote, redact

from pulse_sessions_patrol._units import as_number
from pulse_sessions_patrol.sources import Context, PatrolSource, Resource

_MAX_ID = 200
_PERCENTAGES = ("cpu", "memory", "cpu_now", "memory_now", "disk")


@attrs.frozen
class SourceResult:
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


def gather(sources: Iterable[PatrolSource], context: Context) -> Snapshot:
    resources: dict[str, Resource] = {}
    origins, results = {}, {}
    for source in sources:
        found, results[source.name] = _ask(source, context)
        for resource in found:
            unique, copy = resource.id, 1
            while unique in resources:
                copy += 1
                unique = f"{resource.id}#{copy}"
            resources[unique], origins[unique] = attrs.evolve(resource, id=unique), source.name
    return Snapshot(context.now, resources, origins, results)


def failure_id(source_name: str) -> str:
    """The resource that stands in for a source while it fails."""
    return f"source/{source_name}"


def _ask(source: PatrolSource, context: Context) -> tuple[list[Resource], SourceResult]:
    found: list[Resource] = []
    try:
        for resource in resolve(source.collect)(context):
            found.append(_cleaned(resource))
        if not found:
            raise PulseError("it reported no resources")
    except CannotLook as reason:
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
        health = attrs.evolve(health, reasons=tuple(map(quote, health.reasons)))
    if backup:
        failure = quote(backup.failure) if backup.failure else None
        backup = attrs.evolve(backup, failure=failure, last_success=as_number(backup.last_success))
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
        **{name: as_number(getattr(resource, name)) for name in _PERCENTAGES},  # type: ignore[arg-type]
    )


def _safe_id(raw: str) -> str:
    """The id as it is, or a harmless form of it that stays distinct from others."""
    if raw and raw.isprintable() and len(raw) <= _MAX_ID and redact(printable(raw)) == raw:
        return raw
    return f"{quote(raw, _MAX_ID - 9)}~{hashlib.sha256(raw.encode(errors='backslashreplace')).hexdigest()[:8]}"
