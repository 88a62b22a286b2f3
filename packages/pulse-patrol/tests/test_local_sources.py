import os
import socket
from collections import namedtuple
from types import SimpleNamespace

import psutil
import pytest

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
    partitions = [SimpleNamespace(device=d, mountpoint=m, fstype=f, opts=o) for d, m, f, o in mounts]
    monkeypatch.setattr(psutil, "disk_partitions", lambda: partitions)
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


@pytest.mark.parametrize(
    ("files", "signals"),
    [
        ({"a.tar": (60, "x"), "sub/b.tar": (2, "x")}, []),
        ({"a.tar": (49, "x")}, ["backup_stale"]),
        ({}, ["backup_stale"]),
        ({"a.tar": (60, "x"), "b.tar.part": (1, "x"), "run.log": (1, "x")}, ["backup_stale"]),
        ({"a.tar": (26, "x"), "b.tar": (2, "")}, ["backup_failed"]),
        ({"a.tar": (60, "x"), "b.tar": (2, "")}, ["backup_failed", "backup_stale"]),
        ({"a.tar": (26, "x"), "b.tar": (0, "")}, []),
        ({"a.tar": (3, "x"), "done": (2, "")}, []),
        ({"a.tar": (60, "x"), "wrong-clock.jpg": (-9000, "x")}, ["backup_stale"]),
        ({"a.tar": (60, "x"), "b.tar": (-3, "x")}, []),
        ({"snapshots/9f3ac1": (3, "x"), "done": (2, "")}, []),
        ({"dump-0101": (26, "x"), "dump-0102": (2, "")}, ["backup_failed"]),
        ({"dump.0101": (26, "x"), "dump.0102": (2, "")}, ["backup_failed"]),
    ],
)
def test_backup_folders(lab, tmp_path, files, signals):
    for name, (hours, content) in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content)
        os.utime(tmp_path / name, (lab.now - hours * HOUR,) * 2)
    lab.use("backups", {"db": str(tmp_path)})
    assert sorted(lab.found()) == [("backup/db", signal) for signal in signals]


def test_one_bad_backup_setting_does_not_hide_the_others(lab, tmp_path):
    stale = {"path": str(tmp_path), "pattern": "*.sql"}
    lab.use("backups", {"gone": str(tmp_path / "gone"), "typo": {"pth": "x"}, "stale": stale})
    assert set(lab.found()) == {
        ("backup/gone", "source_failed"),
        ("backup/typo", "source_failed"),
        ("backup/stale", "backup_stale"),
    }


def test_probes(lab, serve):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        up, down = serve(lambda request: {}).port, closed.getsockname()[1]
        lab.use("probes", {"up": f"127.0.0.1:{up}", "down": f"127.0.0.1:{down}", "portless": "127.0.0.1"})
        assert set(lab.found()) == {("probe/down", "guest_unreachable"), ("probe/portless", "source_failed")}


def test_a_moments_pause_does_not_clear_load_that_lasts(lab, machine, monkeypatch):
    lab.run()
    machine.busy, machine.idle = 950, 50
    monkeypatch.setattr(psutil, "cpu_percent", lambda interval: 10.0 if interval < 1 else 94.0)
    assert lab.found(after=1000) == {("host", "high_cpu"): "warning"}
    machine.busy, machine.idle = 1900, 100
    monkeypatch.setattr(psutil, "cpu_percent", lambda interval: 10.0)
    assert lab.found(after=1000) == {}
