"""A node's drives. Proxmox's replies are put in smartctl's shape, so that one set of rules judges both."""

import re
from collections.abc import Iterator
from typing import Any

import attrs
from pulse_sessions import PulseError
from pulse_sessions.loading import as_mapping

from pulse_sessions_patrol._sources import smart
from pulse_sessions_patrol._sources.proxmox.api import Api, Row
from pulse_sessions_patrol._units import as_number
from pulse_sessions_patrol.sources import Check, Context, Resource

_NO_STATUS = ("", "UNKNOWN", "SMART DISABLED", "N/A")


def disks(api: Api, node: str, context: Context) -> Iterator[Resource]:
    """One resource for each drive. Proxmox cannot ask a hard drive for its health without waking it."""
    let_sleep = context.settings.get("patrol.proxmox.let_drives_sleep", bool)
    try:
        listed = api.rows("nodes", node, "disks", "list", **({"skipsmart": 1} if let_sleep else {}))
    except PulseError as error:
        yield Resource(id=f"disks/{node}", kind="source", name=f"the drives of {node}", problem=str(error))
        return
    for disk in listed:
        path, serial = str(disk.get("devpath")), disk.get("serial")
        has_serial = serial not in (None, "", "unknown")
        resource = Resource(
            id=f"disk/{node}/{serial if has_serial else path.removeprefix('/dev/')}",
            kind="disk",
            name=f"{path} on {node}",
            detail=str(disk.get("model") or ""),
            listed_in=node,
            checks=(Check(signal="missing"),) if has_serial else (),
        )
        if let_sleep and disk.get("type") not in ("ssd", "nvme"):
            yield attrs.evolve(resource, detail="it may be asleep, and was not read")
            continue
        details: Row = {}
        if let_sleep or _status(disk) is not None:
            try:
                details = as_mapping(api.get("nodes", node, "disks", "smart", disk=path))
            except PulseError as error:
                resource = attrs.evolve(resource, problem=str(error))
        health = smart.judge_with_history(as_report(disk, details), resource.id, context)
        # Without the counters, a drive's own "passed" is too little to clear an earlier finding.
        yield resource if resource.problem and health.verdict == "healthy" else attrs.evolve(resource, health=health)


def as_report(disk: Row, details: Row) -> smart.Report:
    """A row of the list of drives and that drive's SMART details, as smartctl would have printed them."""
    text, attributes = str(details.get("text") or ""), details.get("attributes")
    life_left = as_number(details.get("wearout", disk.get("wearout")))
    statuses = [status for status in (_status(disk), _status(details)) if status is not None]
    uncorrected = re.findall(r"(?m)^(read|write|verify): [ \d.]* (\d{1,20}) *$", text)
    return {
        "smart_status": {"passed": all(statuses) if statuses else None},
        "endurance_used": {"current_percent": None if life_left is None else 100 - life_left},
        "ata_smart_attributes": {"table": list(map(_attribute, attributes if isinstance(attributes, list) else []))},
        "nvme_smart_health_information_log": {
            "critical_warning": _field(text, "Critical Warning"),
            "media_errors": _field(text, "Media and Data Integrity Errors"),
            "percentage_used": _field(text, "Percentage Used"),
        },
        "scsi_grown_defect_list": _field(text, "Elements in grown defect list"),
        "scsi_error_counter_log": {operation: {"total_uncorrected_errors": count} for operation, count in uncorrected},
    }


def _status(row: Row) -> bool | None:
    health = str(row.get("health") or "").strip().upper()
    return None if health in _NO_STATUS else health in ("PASSED", "OK")


def _attribute(entry: object) -> dict[str, Any]:
    row = as_mapping(entry)
    return {
        "id": int(as_number(row.get("id")) or 0),
        "name": row.get("name"),
        "value": row.get("value"),
        "when_failed": "now" if "NOW" in str(row.get("fail")).upper() else "",
        "raw": {"string": str(row.get("raw")).strip()},
    }


def _field(text: str, label: str) -> int | None:
    if not (match := re.search(rf"(?m)^{label}: *(?:0x([0-9a-fA-F]{{1,8}})|(\d[\d,.]{{0,30}}))", text)):
        return None
    return int(match[1], 16) if match[1] else int(re.sub("[,.]", "", match[2]))
