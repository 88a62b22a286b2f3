"""Drives, from `smartctl` itself or from a folder of its saved JSON."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import attrs
from pulse_sessions import CannotLook, PulseError
from pulse_sessions.loading import as_mapping, parse_json
from pulse_sessions.text import decode_text

from pulse_sessions_patrol._setting_names import check_keys
from pulse_sessions_patrol._sources import programs, smart
from pulse_sessions_patrol._sources.gather import NothingFound
from pulse_sessions_patrol.sources import Context, DiskHealth, Resource

_BLOCK_DEVICES = Path("/sys/block")
MAX_REPORT_BYTES = 16 << 20


def collect(context: Context) -> Iterator[Resource]:
    """One resource for each drive."""
    settings = context.settings
    check_keys(settings, "patrol.smartctl")
    if folder := settings.get("patrol.smartctl.json_dir", str):
        path = Path(folder).expanduser().absolute()
        return (attrs.evolve(drive, listed_in=str(path)) for drive in _saved(path, context))
    is_wanted = programs.is_wanted(settings, "smartctl")
    if not is_wanted and not programs.find("smartctl"):
        raise CannotLook("smartctl is not installed")
    if not is_wanted and hasattr(os, "geteuid") and os.geteuid() != 0:
        raise CannotLook("smartctl needs root; see patrol.smartctl.command")
    return _live(programs.command_for(settings, "smartctl", "smartctl"), is_wanted, context)


def _saved(folder: Path, context: Context) -> Iterator[Resource]:
    try:
        files = sorted(file for file in folder.iterdir() if file.suffix.lower() == ".json" and file.name[0] != ".")
    except OSError as error:
        raise PulseError(f"cannot read {folder}: {error.strerror}") from None
    if not files:
        raise PulseError(f"{folder} holds no .json files")
    for file in files:
        try:
            if not file.is_file() or file.stat().st_size > MAX_REPORT_BYTES:
                raise PulseError(f"it is not a file of at most {MAX_REPORT_BYTES >> 20} MiB")
            yield _drive(file.stem, file.stem, _parse(file.read_bytes()), context)
        except (OSError, PulseError) as error:
            yield _unread(file.stem, file.stem, f"cannot read {file.name}: {error}")


def _live(command: list[str], is_wanted: bool, context: Context) -> Iterator[Resource]:
    devices = _run([*command, "--json", "--scan"]).get("devices") or []
    if not devices and not is_wanted:
        raise NothingFound("smartctl finds no drives")
    for device in map(as_mapping, devices):
        path, kind = str(device.get("name")), str(device.get("type", "auto"))
        label = f"{path} [{kind}]" if "," in kind else path
        by_path = f"disk/{label.removeprefix('/dev/')}"
        try:
            report = _run([*command, "--json", "--all", "--nocheck", "standby", *_type_option(path, kind), path])
        except PulseError as error:
            yield _unread(by_path, label, str(error))
        else:  # Device names change between boots, and serial numbers do not.
            serial = report.get("serial_number")
            yield _drive(f"disk/{serial}" if serial else by_path, label, report, context)


def _type_option(path: str, kind: str) -> list[str]:
    """The scan calls SATA drives scsi. Left to detect the type itself, smartctl may wake a sleeping one."""
    if kind != "scsi":
        return ["--device", kind]
    with contextlib.suppress(OSError):
        if (_BLOCK_DEVICES / Path(path).name / "device" / "vendor").read_bytes().strip() == b"ATA":
            return ["--device", "sat"]
    return []


def _run(command: list[str]) -> smart.Report:
    """smartctl's exit status is a set of flags about the drive, so its output is read whatever the status."""
    done = programs.run(command)
    try:
        return _parse(done.stdout)
    except PulseError:
        said = decode_text(done.stderr or done.stdout).strip()
        raise PulseError(f"smartctl printed no JSON, which needs version 7 or later: {said}") from None


def _parse(content: bytes) -> smart.Report:
    try:
        report = parse_json(decode_text(content))
    except ValueError as error:
        raise PulseError(f"it is not JSON ({error})") from None
    if not isinstance(report, dict):
        raise PulseError("it is not the output of smartctl --json")
    return report


def _drive(resource_id: str, label: str, report: smart.Report, context: Context) -> Resource:
    if smart.is_asleep(report):
        return Resource(id=resource_id, kind="disk", name=label, detail="it is asleep, and was not read")
    health = smart.judge_with_history(report, resource_id, context)
    model = report.get("model_name") or report.get("scsi_model_name") or report.get("scsi_product")
    return Resource(
        id=resource_id,
        kind="disk",
        name=f"{label} ({model})" if model else label,
        health=health,
        concerns=smart.heat(report),
        problem="; ".join(health.reasons) if health.verdict == "unknown" and not smart.lacks_smart(report) else None,
    )


def _unread(resource_id: str, label: str, reason: str) -> Resource:
    return Resource(id=resource_id, kind="disk", name=label, health=DiskHealth("unknown", (reason,)), problem=reason)
