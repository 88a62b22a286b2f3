"""This machine's local filesystems and tmpfs mounts: their space, their inodes and whether they can be written."""

import contextlib
import os
import platform
import sys
from collections.abc import Iterator
from pathlib import Path

import attrs
import psutil

from pulse_sessions_patrol._units import free_space, percent
from pulse_sessions_patrol.sources import Check, Resource

_ALWAYS_FULL = ("squashfs", "iso9660", "udf", "erofs", "cramfs")
# The kernel's own tmpfs mounts, and those that hold one service's or one container's secrets.
_SYSTEM_TMPFS = ("/proc/", "/sys/", "/run/credentials/", "/run/secrets/", "/run/snapd/", "/var/lib/kubelet/")
_READ_ONLY = {"ro", "emergency_ro"}  # The second is how ext4 shows an error since Linux 6.15.
_ON_DEMAND = {"noauto", "x-systemd.automount"}
_FSTAB, _MOUNTINFO = Path("/etc/fstab"), Path("/proc/self/mountinfo")


@attrs.frozen
class _Mount:
    path: str
    kind: str
    read_only: bool


def filesystems() -> Iterator[Resource]:
    """One resource for each filesystem, however often it is mounted."""
    mounts, permanent = _mounts(), _mounted_at_boot()
    for mount in mounts:
        name = f"{mount.path} on {platform.node()}"
        resource = Resource(id=f"host:{mount.path}", kind=mount.kind, name=name, read_only=mount.read_only)
        if mount.path in permanent:
            resource = attrs.evolve(resource, listed_in="fstab")
        if mount.read_only:  # How full it is does not matter while nothing can be written.
            yield attrs.evolve(resource, checks=tuple(_against_fstab(mount.path)), detail="read-only")
            continue
        try:
            usage, inodes = psutil.disk_usage(mount.path), _inodes_used(mount.path)
        except PermissionError:  # Another user's mount.
            continue
        except OSError as error:
            yield attrs.evolve(resource, problem=str(error))
        else:
            used = percent(usage.used, usage.used + usage.free)
            yield attrs.evolve(resource, disk=used, inodes=inodes, detail=free_space(usage.free))
    # These are measured under another of their mount points. They are listed so that they do not count as missing.
    others = permanent.intersection(each.mountpoint for each in psutil.disk_partitions()) - {m.path for m in mounts}
    for path in sorted(others):
        yield Resource(id=f"host:{path}", kind="mount point", name=f"{path} on {platform.node()}")


def _mounts() -> list[_Mount]:
    partitions = psutil.disk_partitions()
    in_memory = [each for each in psutil.disk_partitions(all=True) if each.fstype == "tmpfs"]
    in_memory = [each for each in in_memory if not f"{each.mountpoint}/".startswith(_SYSTEM_TMPFS)]
    by_device: dict[str, _Mount] = {}
    for each in [*partitions, *in_memory]:
        options, is_tmpfs = set(each.opts.split(",")), each.fstype == "tmpfs"
        is_file = os.path.isfile(each.mountpoint)  # noqa: PTH113 - this one never raises
        if not each.fstype or each.fstype in _ALWAYS_FULL or "cdrom" in options or is_file:
            continue
        mount = _Mount(each.mountpoint, "tmpfs" if is_tmpfs else "filesystem", bool(_READ_ONLY & options))
        device = each.mountpoint if is_tmpfs else each.device
        # A filesystem is writable if any of its mounts is. The shortest such path names it.
        by_device[device] = min(mount, by_device.get(device, mount), key=lambda one: (one.read_only, len(one.path)))
    root = Path(sys.executable).anchor
    # A container's root is an overlay, which psutil does not list.
    is_listed = any(each.mountpoint == root for each in [*partitions, *in_memory])
    unlisted = [] if is_listed else [_Mount(root, "filesystem", read_only=False)]
    return [*unlisted, *sorted(by_device.values(), key=lambda mount: (mount.kind, len(mount.path)))]


def _inodes_used(path: str) -> float | None:
    """None on Windows, and on filesystems such as Btrfs that have no fixed number."""
    if sys.platform == "win32":
        return None
    status = os.statvfs(path)
    return percent(status.f_files - status.f_ffree, status.f_files)


def _mounted_at_boot() -> set[str]:
    """The mount points that fstab keeps mounted at all times."""
    try:
        rows = [row for row in _rows(_FSTAB) if len(row) > 3]
    except OSError:
        return set()
    return {row[1].replace("\\040", " ").rstrip("/") or "/" for row in rows if not _ON_DEMAND & set(row[3].split(","))}


def _against_fstab(path: str) -> Iterator[Check]:
    """Finds a filesystem that turned read-only before the first patrol, if fstab says that it should be writable."""
    with contextlib.suppress(OSError):
        escaped = path.replace(" ", "\\040")
        wanted = [row[3] for row in _rows(_FSTAB) if len(row) > 3 and row[1] == escaped]
        # The last column holds the options of the filesystem itself. A sandbox makes only its own view read-only.
        actual = [row[-1] for row in _rows(_MOUNTINFO) if len(row) > 4 and row[4] == escaped]
        if wanted and actual and "ro" not in wanted[-1].split(",") and _READ_ONLY & set(actual[-1].split(",")):
            fault = "it is mounted read-only, though /etc/fstab has it as writable"
            yield Check(signal="read_only", fault=fault, severity="critical")


def _rows(file: Path) -> list[list[str]]:
    return [line.split() for line in os.fsdecode(file.read_bytes()).splitlines() if not line.lstrip().startswith("#")]
