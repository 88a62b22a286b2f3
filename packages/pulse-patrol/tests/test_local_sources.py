import os
from collections import namedtuple
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from pulse_sessions_patrol._sources import filesystems
from pulse_sessions_patrol._store import lifecycle

HOUR = 3600
CpuTimes = namedtuple("CpuTimes", "user idle")


@pytest.fixture
def machine(lab, monkeypatch):
    state = SimpleNamespace(cpu=5.0, memory=20.0, busy=0, idle=0, booted=0, used=10, free=90)
    monkeypatch.setattr(psutil, "cpu_percent", lambda interval: state.cpu)
    monkeypatch.setattr(psutil, "cpu_times", lambda: CpuTimes(state.busy, state.idle))
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(percent=state.memory))
    monkeypatch.setattr(psutil, "boot_time", lambda: state.booted)
    monkeypatch.setattr(psutil, "disk_usage", lambda mount: state)
    mounts = [("sda1", "/", "ext4", "rw"), ("sda1", "/bind", "ext4", "rw"), ("loop0", "/snap/a", "squashfs", "ro")]
    state.mounts, state.inodes_free = mounts, 90

    def partitions(all=False):
        listed = [SimpleNamespace(device=d, mountpoint=m, fstype=f, opts=o) for d, m, f, o in state.mounts]
        return [each for each in listed if all or each.fstype != "tmpfs"]

    monkeypatch.setattr(psutil, "disk_partitions", partitions)
    monkeypatch.setattr(os, "statvfs", lambda _: SimpleNamespace(f_files=100, f_ffree=state.inodes_free), raising=False)
    for name in ("_FSTAB", "_MOUNTINFO"):
        monkeypatch.setattr(filesystems, name, Path(name).absolute())
    lab.use("host", {})
    return state


def test_load_is_a_warning_only_once_it_has_lasted(lab, machine):
    machine.cpu = machine.memory = 95.0
    assert lab.found() == {("host", "high_memory"): "watch"}
    machine.busy, machine.idle = 950, 50
    assert lab.found(after=1000) == {("host", "high_cpu"): "warning", ("host", "high_memory"): "warning"}


def test_a_spike_after_a_quiet_hour_raises_nothing(lab, machine):
    lab.run()
    machine.cpu, machine.memory, machine.busy, machine.idle = 99.0, 99.0, 100, 3500
    assert lab.found(after=HOUR) == {}


def test_readings_from_before_a_reboot_do_not_count(lab, machine):
    machine.memory = 95.0
    lab.run()
    machine.booted = lab.now + 10
    assert lab.found(after=HOUR) == {("host", "high_memory"): "watch"}


@pytest.mark.skipif(os.name == "nt", reason="the mount points are POSIX paths")
def test_a_full_filesystem_is_reported_once(lab, machine):
    machine.used, machine.free = 97, 3
    assert lab.found() == {("host:/", "high_disk"): "critical"}


def test_a_moments_pause_does_not_clear_load_that_lasts(lab, machine, monkeypatch):
    lab.run()
    machine.busy, machine.idle = 950, 50
    monkeypatch.setattr(psutil, "cpu_percent", lambda interval: 10.0 if interval < 1 else 94.0)
    assert lab.found(after=1000) == {("host", "high_cpu"): "warning"}
    machine.busy, machine.idle = 1900, 100
    monkeypatch.setattr(psutil, "cpu_percent", lambda interval: 10.0)
    assert lab.found(after=1000) == {}


posix = pytest.mark.skipif(os.name == "nt", reason="the mount points are POSIX paths")


@posix
def test_inodes_and_tmpfs_are_watched(lab, machine):
    machine.mounts += [("tmpfs", path, "tmpfs", "rw") for path in ("/run", "/dev/shm", "/run/credentials/a")]
    machine.inodes_free = 1
    assert lab.found() == {(f"host:{path}", "high_inodes"): "critical" for path in ("/", "/run", "/dev/shm")}


@posix
@pytest.mark.parametrize("options", ["ro,relatime", "rw,emergency_ro"])
def test_a_filesystem_that_turns_read_only_is_a_finding_and_stays_full(lab, machine, options):
    machine.mounts = [("sda1", "/", "ext4", "rw"), ("sdb1", "/archive", "ext4", "ro"), ("sda1", "/view", "ext4", "ro")]
    machine.used, machine.free = 80, 20
    assert lab.found() == {("host:/", "high_disk"): "warning"}
    machine.mounts[0] = ("sda1", "/", "ext4", options)
    assert lab.found() == {("host:/", "high_disk"): "warning", ("host:/", "read_only"): "critical"}
    machine.mounts[0], machine.used = ("sda1", "/", "ext4", "rw"), 1
    assert lab.found() == {}


@posix
def test_read_only_on_purpose_is_resolved_for_good(lab, machine):
    lab.run()
    machine.mounts = [("sda1", "/", "ext4", "ro")]
    lab.run()
    lifecycle.resolve(lab.store, lab.finding, lab.now, "by the user")
    assert lab.found() == {}


@posix
@pytest.mark.parametrize(("fstab", "own", "count"), [("defaults", "ro", 1), ("ro", "ro", 0), ("defaults", "rw", 0)])
def test_fstab_shows_what_turned_read_only_before_the_first_run(lab, machine, fstab, own, count):
    machine.mounts = [("sda1", "/", "ext4", "ro")]
    Path("_FSTAB").write_text(f"# / was here\nUUID=1 / ext4 {fstab},errors=remount-ro 0 1\n")
    Path("_MOUNTINFO").write_text(f"25 1 8:1 / / ro,relatime shared:1 - ext4 /dev/sda1 {own},errors=remount-ro\n")
    assert len(lab.found()) == count


@posix
def test_unmounting_a_full_filesystem_does_not_clear_it(lab, machine):
    machine.mounts += [("sdb1", "/data", "xfs", "rw"), ("tmpfs", "/run/user/1", "tmpfs", "rw")]
    machine.used, machine.free = 80, 20
    lab.run()
    machine.mounts, machine.used = machine.mounts[:1], 1
    assert set(lab.found()) == {("host:/data", "high_disk")}


@posix
@pytest.mark.parametrize(("options", "is_missed"), [("defaults,nofail", True), ("noauto", False)])
def test_a_filesystem_that_fstab_keeps_mounted_is_missed_until_it_is_back(lab, machine, options, is_missed):
    Path("_FSTAB").write_text(f"UUID=2 /my\\040data/ ext4 {options} 0 2\n")
    everything = machine.mounts = [*machine.mounts, ("sdb1", "/my data", "ext4", "rw"), ("sdc1", "/usb", "vfat", "rw")]
    assert lab.found() == {}
    machine.mounts = everything[:1]
    assert list(lab.found()) == [("host:/my data", "missing")] * is_missed
    machine.mounts = everything
    assert lab.found() == {}


@posix
def test_a_second_mount_under_a_shorter_path_does_not_make_a_filesystem_missing(lab, machine):
    Path("_FSTAB").write_text("UUID=2 /srv/data ext4 defaults 0 2\n")
    machine.mounts += [("sdb1", "/srv/data", "ext4", "rw")]
    lab.run()
    machine.mounts += [("sdb1", "/mnt", "ext4", "rw")]
    assert lab.found() == {}
