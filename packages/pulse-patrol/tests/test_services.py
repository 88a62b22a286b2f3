"""systemd, Docker, ZFS and mdraid, on output in the form that their programs print."""

import json
import shutil
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pulse_sessions import PulseError
from pulse_sessions_patrol._sources import mdraid, programs, systemd, zfs

UNITS = """\
-.mount        loaded    active   mounted Root Mount
gone.service   not-found inactive dead    gone.service
{mark}dump.service loaded {state} Nightly database dump
"""
POOL = """\
  pool: tank
 state: {state}
  scan: scrub repaired 0B in 00:10:02 with 0 errors on Sun Mar  8 00:34:03 2026
config:

\tNAME        STATE     READ WRITE CKSUM
\ttank        {state}       0     0     0
\t  mirror-0  {state}       0     0     0
\t    sda     ONLINE       0     0     0
\t    sdb     {sdb}
\tspares
\t  sdc       AVAIL

errors: {errors}
"""
MDSTAT = """\
Personalities : [raid1] [raid0]
md1 : active raid0 sdd1[1] sdc1[0]
      1953260544 blocks super 1.2 512k chunks

md126 : inactive sdf[1](S) sde[0](S)
      10402 blocks super external:imsm

md0 : {}
      976630464 blocks super 1.2 {}
      bitmap: 2/8 pages [8KB], 65536KB chunk

unused devices: <none>
"""


def pool(state="ONLINE", sdb="ONLINE 0 0 0", errors="No known data errors"):
    return POOL.format(state=state, sdb=sdb, errors=errors)


@pytest.mark.parametrize("mark", ["", "● "])
def test_a_failed_unit_clears_only_once_it_is_past_starting(lab, printing, mark):
    counts = []
    for state in ("inactive dead", "failed failed", "activating auto-restart", "active running"):
        lab.use("systemd", {"command": printing(**{"list-units": UNITS.format(mark=mark, state=state)})})
        counts.append(list(lab.found()))
    assert counts == [[], *[[("unit/dump.service", "service_failed")]] * 2, []]


@pytest.mark.parametrize("source", ["systemd", "docker", "zfs"])
def test_a_program_that_fails_is_no_all_clear(lab, source):
    lab.use(source, {"command": [sys.executable, "-S", "-c", "raise SystemExit('cannot connect')"]})
    (finding,) = lab.run().findings
    assert (finding.signal, finding.evidence.endswith("cannot connect")) == ("source_failed", True)


def containers(lab, printing, *states, restarts=0, policy="unless-stopped"):
    common = {"Name": "/web", "RestartCount": restarts, "HostConfig": {"RestartPolicy": {"Name": policy}}}
    listed = [{**common, "State": state} for state in states]
    lab.use("docker", {"command": printing(ps="1f2e\n" * len(states), inspect=json.dumps(listed))})
    return [finding.evidence for finding in lab.run().findings]


SICK = {"Status": "unhealthy", "Log": [{"Output": "curl: (7) refused\n"}]}


@pytest.mark.parametrize(
    ("state", "policy", "evidence"),
    [
        ({"Status": "running", "Health": {"Status": "healthy", "Log": None}}, "always", None),
        ({"Status": "running", "Health": SICK}, "no", "it is unhealthy: curl: (7) refused"),
        ({"Status": "restarting", "ExitCode": 1}, "always", "it keeps restarting, and last exited with 1"),
        ({"Status": "exited", "ExitCode": 1, "Health": SICK}, "unless-stopped", None),
        ({"Status": "exited", "ExitCode": 1}, "no", None),
        ({"Status": "exited", "ExitCode": 143}, "on-failure", None),
        ({"Status": "exited", "ExitCode": 2}, "on-failure", "it exited with 2, and Docker no longer restarts it"),
        ({"Status": "exited", "ExitCode": 128, "Error": "port in use"}, "always", "it could not start: port in use"),
    ],
)
def test_containers(lab, printing, state, policy, evidence):
    assert containers(lab, printing, state, policy=policy) == ([evidence] if evidence else [])


def test_a_crash_loop_is_seen_between_two_crashes_and_ends_with_its_container(lab, printing):
    found = [containers(lab, printing, {"Status": "running"}, restarts=count) for count in (40, 41, 50)]
    assert [*found, containers(lab, printing)] == [[], [], ["it keeps restarting, 10 times of late"], []]


def test_docker_is_left_alone_unless_it_is_asked_for(lab, monkeypatch):
    monkeypatch.setattr(programs, "run", lambda command: pytest.fail("it ran"))
    lab.use("docker", {})
    lab.settings = {}
    assert lab.run().snapshot.sources["docker"].status == "skipped"


@pytest.mark.parametrize(
    ("status", "expected"),
    [
        (pool(), None),
        (pool(sdb="ONLINE 0 0 1.2K  (repairing)"), ("warning", "1.2K checksum errors on sdb")),
        (pool("DEGRADED", "UNAVAIL 0 0 0  was /dev/sdb1"), ("critical", "the pool is DEGRADED; sdb is UNAVAIL")),
        (pool(errors="3 data errors, use '-v' for a list"), ("critical", "3 data errors that cannot be repaired")),
    ],
)
def test_pools(lab, printing, status, expected):
    lab.use("zfs", {"command": printing(status=status, list="tank\t41%")})
    result = lab.run()
    assert [(finding.severity, finding.evidence) for finding in result.findings] == ([expected] if expected else [])
    assert result.snapshot.resources["zfs/tank"].disk == 41


def test_the_only_pool_failing_to_import_is_a_finding(lab, monkeypatch):
    outputs = [pool(), "tank\t41%", "no pools available\n"]
    monkeypatch.setattr(programs, "find", lambda name: name)
    monkeypatch.setattr(programs, "output_of", lambda command: outputs.pop(0))
    lab.use("zfs", {})
    assert [lab.found(), lab.found()] == [{}, {("zfs/tank", "missing"): "warning"}]


@pytest.mark.parametrize(
    ("members", "state", "evidence"),
    [
        ("active raid1 sdb1[1] sda1[0]", "[2/2] [UU]\n      [=>...]  check =  9.1% (1/9) finish=80min", None),
        ("active (auto-read-only) raid1 sdb1[1] sda1[0] sdg1[2](S)", "[2/2] [UU]", None),
        ("active raid1 sdb1[1](F) sda1[0]", "[2/1] [U_]", "it is degraded, with 1 of 2 devices working; sdb1 failed"),
        ("active raid1 sdb1[2] sda1[0]", "[2/1] [U_]\n      [=>...]  recovery =  8.5% (1/9)", "rebuilt, 8.5% done"),
        ("inactive sda1[0](S)", "", "it is inactive"),
    ],
)
def test_mdraid(lab, tmp_path, members, state, evidence):
    (tmp_path / "mdstat").write_text(MDSTAT.format(members, state))
    lab.use("mdraid", {"path": str(tmp_path / "mdstat")})
    found = [(f.resource_id, f.severity, f.evidence.endswith(evidence or "")) for f in lab.run().findings]
    assert found == ([("md/md0", "critical", True)] if evidence else [])


@given(st.lists(st.sampled_from([*pool().splitlines(), *MDSTAT.splitlines(), *UNITS.splitlines(), "", " 1.5K x"])))
def test_no_jumble_of_lines_breaks_a_reader_or_passes_for_a_healthy_pool(lines):
    text = "\n".join(lines)
    assert all(each.checks[0].fault or "state: ONLINE" in text for each in zfs.pools(text, text))
    assert all(each.id.startswith("md/md") for each in mdraid.arrays(text))
    try:
        assert next(systemd.units(text)).id == "systemd"
    except PulseError:
        assert ".mount" not in text


@pytest.mark.heavy
def test_a_real_pool_that_is_corrupted_and_then_degraded(program, tmp_path):
    """zfs-fuse has fixed paths for its socket and its state, so it runs in a mount namespace of its own."""
    script = f"""
        PATH={program("zfs-fuse").resolve().parent}:$PATH
        mount -t tmpfs none /run && mount -t tmpfs none /var/lib && mkdir /run/lock /var/lib/zfs || exit
        truncate -s 80M /run/a /run/b
        zfs-fuse --no-daemon --no-kstat-mount & trap "kill -9 $!" EXIT
        until zpool list; do sleep 0.2; done
        zpool create -m none tank mirror /run/a /run/b
        zpool list -H -o name,capacity > list; zpool status > healthy
        dd if=/dev/urandom of=/run/b bs=1M seek=4 count=70 conv=notrunc
        zpool scrub tank
        until zpool status | grep -q 'scrub completed'; do sleep 0.2; done
        zpool status > corrupted
        zpool offline tank /run/b; zpool status > degraded
    """
    if not shutil.which("unshare") or subprocess.run(["unshare", "--mount", "true"], check=False).returncode:
        pytest.skip("it needs root on Linux")
    subprocess.run(["unshare", "--mount", "bash", "-c", script], cwd=tmp_path, check=True, timeout=120)
    listing = (tmp_path / "list").read_text()
    (healthy,), (corrupted,), (degraded,) = (
        zfs.pools((tmp_path / name).read_text(), listing) for name in ("healthy", "corrupted", "degraded")
    )
    assert (healthy.disk, healthy.checks[0].fault) == (0, None)
    assert (corrupted.checks[0].severity, list(corrupted.checks[0].readings)) == (
        "warning",
        ["checksum errors on /run/b"],
    )
    assert degraded.checks[0].fault.startswith("the pool is DEGRADED; /run/b is OFFLINE")
