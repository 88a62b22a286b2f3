"""Judges a drive from the report that `smartctl --json` gives for ATA, NVMe and SCSI."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from pulse_sessions.loading import as_mapping
from pulse_sessions.text import counted

from pulse_sessions_patrol._units import DAY, as_number
from pulse_sessions_patrol.sources import Context, DiskHealth, Verdict

Report = Mapping[str, Any]


class Reason(NamedTuple):
    """One thing that is wrong with a drive."""

    verdict: Verdict
    text: str
    reading: tuple[str, float] | None = None
    """The name and value of the number in the text, if it is one that can grow."""


ENDURANCE_LIMIT = 80
HOT_CELSIUS = {"ATA": 55, "SCSI": 55, "NVMe": 70}
_CRC_ATTRIBUTE = 199
_CRC_GROWTH_WINDOW_S = 7 * DAY
# Vendors reuse attribute numbers (198 counts host reads on some SSDs), so the name must agree with the meaning.
_COUNTERS: dict[int, tuple[str, Verdict, str]] = {
    5: ("realloc|retired|retried|bad", "warning", "reallocated sector"),
    187: ("unc|_ue_", "warning", "reported uncorrectable error"),
    197: ("pending|read_failure", "critical", "pending sector"),
    198: ("unc", "critical", "offline uncorrectable sector"),
    _CRC_ATTRIBUTE: ("crc", "watch", "CRC error"),
}
# Their normalised value counts the life that is left, down from 100.
_LIFE_LEFT = {
    (169, "Remaining_Lifetime_Perc"),
    (169, "Lifetime_Remaining%"),
    (177, "Wear_Leveling_Count"),
    (202, "Percent_Lifetime_Remain"),
    (202, "Perc_Rated_Life_Used"),
    (231, "SSD_Life_Left"),
    (233, "Remaining_Lifetime_Perc"),
    (233, "Media_Wearout_Indicator"),
}
_NVME_WARNING_BITS = (
    "spare capacity is low",
    "temperature is out of range",
    "reliability is degraded",
    "the media is read-only",
    "the volatile memory backup failed",
    "the persistent memory region is read-only",
)


def judge(report: Report, earlier_crc_errors: int | None = None) -> DiskHealth:
    """The gravest verdict that the report supports. Without the drive's own status, only `critical` is certain."""
    passed = _at(report, "smart_status", "passed")
    reasons = [*_ata(report), *_nvme(report), *_scsi(report), *_wear(report), *_self_test(report)]
    if passed is False:
        reasons.insert(0, Reason("critical", "the drive's self-assessment failed"))
    elif passed is not True:
        reasons.append(Reason("unknown", _why_unknown(report)))
    if earlier_crc_errors is not None and (now := crc_errors(report) or 0) > earlier_crc_errors:
        text = f"CRC errors grew from {earlier_crc_errors:,} to {now:,}: check the cable"
        reasons.append(Reason("warning", text, ("CRC errors", now)))
    order = ("critical", "unknown", "warning", "watch")
    reasons.sort(key=lambda reason: order.index(reason.verdict))
    readings = dict(reason.reading or (reason.text, 1) for reason in reasons)
    return DiskHealth(reasons[0].verdict if reasons else "healthy", tuple(reason.text for reason in reasons), readings)


def judge_with_history(report: Report, drive: str, context: Context) -> DiskHealth:
    """Old CRC errors are harmless and new ones are not, so the count is compared with that of the past week."""
    if (count := crc_errors(report)) is None:
        return judge(report)
    earlier = context.record(f"crc/{drive}/{report.get('serial_number')}", count)
    recent = [value for time, value in earlier if context.now - time <= _CRC_GROWTH_WINDOW_S]
    baseline = recent or [value for _, value in earlier[:1]]
    return judge(report, int(min(baseline)) if baseline else None)


def crc_errors(report: Report) -> int | None:
    """The count of errors on the cable, if the drive keeps one."""
    return next((count for number, count in _counters(report) if number == _CRC_ATTRIBUTE), None)


def heat(report: Report) -> tuple[str, ...]:
    """A concern if the drive is too hot."""
    celsius = as_number(_at(report, "temperature", "current")) or 0
    limit = HOT_CELSIUS.get(str(_at(report, "device", "protocol")), HOT_CELSIUS["ATA"])
    return (f"it runs hot, at {celsius:.0f} °C",) if celsius > limit else ()


def lacks_smart(report: Report) -> bool:
    """Whether it has no SMART at all. smartctl says so from version 7.3 on; before, a virtual disk's name tells."""
    if "smart_support" in report:
        return _at(report, "smart_support", "available") is False
    return bool(re.search("virtual|qemu|vbox|logical volume", str(report.get("model_name")).lower()))


def is_asleep(report: Report) -> bool:
    """Whether smartctl left the drive alone, as `--nocheck standby` tells it to."""
    return "smart_status" not in report and any(re.match(r"Device is in .* mode", text) for text in messages(report))


def messages(report: Report) -> list[str]:
    """What smartctl itself had to say."""
    return [str(entry.get("string")) for entry in _rows(report, "smartctl", "messages") if entry.get("string")]


def _at(value: object, *path: str) -> Any:
    for key in path:
        value = as_mapping(value).get(key)
    return value


def _rows(report: Report, *path: str) -> list[Report]:
    rows = _at(report, *path)
    return [as_mapping(row) for row in rows] if isinstance(rows, list) else []


def _count(report: Report, *path: str) -> int:
    return max(0, int(as_number(_at(report, *path)) or 0))


def _counter(verdict: Verdict, count: int, noun: str) -> Reason:
    return Reason(verdict, counted(count, noun), (f"{noun}s", count))


def _why_unknown(report: Report) -> str:
    if lacks_smart(report):
        return "the device does not offer SMART"
    if _at(report, "smart_support", "enabled") is False:
        return "SMART is switched off on the drive"
    return "; ".join(messages(report)) or "the report holds no health status"


def _counters(report: Report) -> Iterator[tuple[int, int]]:
    for attribute in _rows(report, "ata_smart_attributes", "table"):
        number, name = _count(attribute, "id"), attribute.get("name")
        if number in _COUNTERS and (not name or re.search(_COUNTERS[number][0], str(name).lower())):
            # Some drives pack several fields into the raw value. smartctl decodes them, and writes the count first.
            decoded = re.match(r"(\d{1,20})[ /]", str(_at(attribute, "raw", "string")))
            plain = _count(attribute, "raw", "value") or _count(attribute, "raw", "string")
            count = int(decoded[1]) if decoded else plain
            # A healthy Crucial MX500 flips this one between 0 and 1.
            yield number, 0 if (name, count) == ("Current_Pending_ECC_Cnt", 1) else count


def _ata(report: Report) -> Iterator[Reason]:
    for attribute in _rows(report, "ata_smart_attributes", "table"):
        label = f"attribute {attribute.get('id')} ({attribute.get('name', 'unnamed')})"
        if attribute.get("when_failed") == "now":
            yield Reason("critical", f"{label} is failing now")
        elif attribute.get("when_failed") == "past" and _at(attribute, "flags", "prefailure"):
            yield Reason("watch", f"{label} failed in the past")
    for number, count in _counters(report):
        if count:
            yield _counter(_COUNTERS[number][1], count, _COUNTERS[number][2])
    if logged := max(_count(report, "ata_smart_error_log", log, "count") for log in ("summary", "extended")):
        yield Reason("watch", f"{counted(logged, 'error')} in the drive's log", ("logged errors", logged))


def _nvme(report: Report) -> Iterator[Reason]:
    log = as_mapping(report.get("nvme_smart_health_information_log"))
    if bits := _count(log, "critical_warning"):
        meanings = [meaning for bit, meaning in enumerate(_NVME_WARNING_BITS) if bits >> bit & 1]
        yield Reason("critical", f"NVMe critical warning: {', '.join(meanings) or hex(bits)}")
    if errors := _count(log, "media_errors"):
        yield _counter("critical", errors, "media error")


def _scsi(report: Report) -> Iterator[Reason]:
    log = as_mapping(report.get("scsi_error_counter_log"))
    if errors := sum(_count(log, operation, "total_uncorrected_errors") for operation in ("read", "write", "verify")):
        yield _counter("critical", errors, "uncorrected error")
    if defects := _count(report, "scsi_grown_defect_list"):
        yield _counter("warning", defects, "grown defect")


def _wear(report: Report) -> Iterator[Reason]:
    standard = [
        _at(report, "nvme_smart_health_information_log", "percentage_used"),
        report.get("scsi_percentage_used_endurance_indicator"),
        *(
            row.get("value")
            for page in _rows(report, "ata_device_statistics", "pages")
            for row in _rows(page, "table")
            if row.get("name") == "Percentage Used Endurance Indicator"
        ),
        _at(report, "endurance_used", "current_percent"),
    ]
    attributes = _rows(report, "ata_smart_attributes", "table")
    lives = (_life_left(row, str(report.get("model_family"))) for row in attributes)
    by_vendor = max((100 - left for left in lives if left is not None), default=None)
    used = next((value for value in map(as_number, [*standard, by_vendor]) if value is not None), 0)
    if used > ENDURANCE_LIMIT:
        yield Reason("warning", f"{used:.0f}% of its rated endurance is used", ("endurance used %", used))


def _life_left(attribute: Report, family: str) -> float | None:
    identity = _count(attribute, "id"), str(attribute.get("name"))
    if identity not in _LIFE_LEFT:
        return None
    value, raw = as_number(attribute.get("value")), as_number(_at(attribute, "raw", "value"))
    raw = as_number(_at(attribute, "raw", "string")) if raw is None else raw
    # Phison keeps it in the raw value. The normalised one stays at 100 or, as on a Kingston A400, counts up.
    if family.startswith("Phison") and identity == (231, "SSD_Life_Left"):
        is_unused = (value, raw) == (100, 0)  # Some of its firmware leaves the attribute as it was made.
        return raw if raw is not None and raw <= 100 and not is_unused else None
    if (
        identity[0] == 169 and raw is not None and raw <= 100
    ):  # Silicon Motion too, whose normalised one may stay at 100.
        return raw
    return value


def _self_test(report: Report) -> Iterator[Reason]:
    """Logs run newest first. A test that was aborted or is under way has no result."""
    ata = [row for log in ("extended", "standard") for row in _rows(report, "ata_smart_self_test_log", log, "table")]
    results = [_at(row, "status", "passed") for row in ata]
    codes = [_at(row, "self_test_result", "value") for row in _rows(report, "nvme_self_test_log", "table")]
    results += [code == 0 for code in codes if code in (0, 5, 6, 7)]
    if _at(report, "scsi_self_test_0", "result", "value") in (4, 5, 6, 7):
        results.append(False)
    if next((result for result in results if result is not None), True) is False:
        yield Reason("warning", "its latest self-test failed")
