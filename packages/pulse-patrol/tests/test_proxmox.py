"""Replies in the shapes of the Proxmox VE API, from a TLS server on loopback."""

import pytest
import trustme
from hypothesis import given
from hypothesis import strategies as st
from pulse_sessions_patrol._sources.proxmox.disks import as_report
from pulse_sessions_patrol._sources.proxmox.jobs import days_between_runs
from pulse_sessions_patrol._sources.smart import judge

GIB, HOUR = 2**30, 3600
TOKEN = "patrol@pve!audit=" + "1234abcd-" * 3
AUTHORITY = trustme.CA()
CERTIFICATE = AUTHORITY.issue_cert("127.0.0.1")
TASKS, CONTENT = "nodes/a/tasks", "nodes/a/storage/nas/content"


def history(**values):
    return [{"time": 60 * minute, **values} for minute in range(60)] + [{"time": 3600}]


def job(replies, name, end, status, *log):
    replies[TASKS].append({"upid": f"UPID:a:{name}:", "id": "", "endtime": end, "status": status})
    replies[f"nodes/a/tasks/UPID:a:{name}:/log"] = [{"n": n, "t": line} for n, line in enumerate(log)]


def row(replies, resource_id):
    return next(entry for entry in replies["cluster/resources"] if entry["id"] == resource_id)


@pytest.fixture
def replies(lab, serve, tmp_path):
    usage = {"cpu": 0.1, "mem": GIB, "maxmem": 4 * GIB, "maxdisk": 100 * GIB, "uptime": 900_000}
    guest = {**usage, "node": "a", "status": "running", "template": 0}
    nas = {"type": "storage", "storage": "nas", "shared": 1, "status": "available", "content": "iso,backup"}
    nas |= {"disk": 10 * GIB, "maxdisk": 100 * GIB}
    data = {
        "cluster/resources": [
            *({**usage, "id": f"node/{n}", "type": "node", "node": n, "status": "online", "disk": GIB} for n in "ab"),
            {**guest, "id": "qemu/100", "type": "qemu", "vmid": 100, "name": "web", "disk": 0},
            {**guest, "id": "lxc/101", "type": "lxc", "vmid": 101, "name": "dns", "disk": GIB},
            {**guest, "id": "qemu/102", "type": "qemu", "vmid": 102, "status": "stopped", "mem": 4 * GIB},
            {**guest, "id": "qemu/900", "type": "qemu", "vmid": 900, "status": "stopped", "template": 1},
            *({**nas, "id": f"storage/{node}/nas", "node": node} for node in "ba"),
            {"id": "sdn/a/localnetwork", "type": "sdn"},
        ],
        "cluster/backup": [],
        "cluster/backup-info/not-backed-up": [],
        "nodes/a/qemu/100/rrddata": history(cpu=0.1, mem=GIB, maxmem=4 * GIB),
        "nodes/a/lxc/101/rrddata": history(cpu=0.1, mem=GIB, maxmem=4 * GIB),
        "nodes/a/disks/list": [{"devpath": "/dev/sda", "serial": "S1", "health": "PASSED", "wearout": "N/A"}],
        "nodes/a/disks/smart": {"health": "PASSED", "type": "ata", "attributes": []},
        "nodes/b/disks/list": [],
        "nodes/b/tasks": [],
        TASKS: [{"upid": "UPID:a:running:", "id": ""}],
        CONTENT: [],
    }
    data |= {f"nodes/{node}/rrddata": history(cpu=0.1, memused=GIB, memtotal=4 * GIB) for node in "ab"}
    job(data, "1", lab.now - 20 * HOUR, "OK", *(f"INFO: Finished Backup of VM {n} (00:01:02)" for n in (100, 101)))

    def answer(request):
        if request.method != "GET" or request.headers["Authorization"] != f"PVEAPIToken={TOKEN}":
            return 401, {"data": None}
        found = data.get(request.path.removeprefix("/api2/json/"))
        return (500, {"data": None}) if found is None else {"data": found}

    AUTHORITY.cert_pem.write_to_path(tmp_path / "ca.pem")
    server = serve(answer, CERTIFICATE)
    lab.use("proxmox.cluster", {"url": server.url, "token": TOKEN, "ca_file": str(tmp_path / "ca.pem")})
    return data


def test_a_healthy_cluster_raises_nothing(lab, replies):
    row(replies, "qemu/100")["cpu"] = 1.0
    replies["nodes/a/qemu/100/rrddata"][-3:-1] = [{"time": 3500 + n, "cpu": 1.0} for n in range(2)]
    result = lab.run()
    assert result.findings == []
    resources = result.snapshot.resources
    assert set(resources) == {"node/a", "node/b", "qemu/100", "lxc/101", "storage/nas", "vzdump/a", "disk/a/S1"}
    assert resources["qemu/100"].disk is None


def test_every_kind_of_fault(lab, replies):
    replies["nodes/a/rrddata"] = history(cpu=0.9, memused=GIB, memtotal=4 * GIB)
    replies["nodes/a/qemu/100/rrddata"] = history(cpu=0.1, mem=3.8 * GIB, maxmem=4 * GIB)
    row(replies, "node/b")["status"] = "offline"
    row(replies, "storage/a/nas")["disk"] = 96 * GIB
    replies["nodes/a/disks/smart"]["attributes"] = [{"id": "197", "name": "Current_Pending_Sector", "raw": "8"}]
    replies[TASKS][1]["endtime"] = lab.now - 70 * HOUR
    log = ("ERROR: Backup of VM 100 failed - no space left", "INFO: Finished Backup of VM 101 (00:00:09)")
    job(replies, "2", lab.now - HOUR, "job errors", *log)
    assert lab.found() == {
        ("node/a", "high_cpu"): "warning",
        ("qemu/100", "high_memory"): "warning",
        ("node/b", "guest_unreachable"): "warning",
        ("storage/nas", "high_disk"): "critical",
        ("disk/a/S1", "smart_failure"): "critical",
        ("qemu/100", "backup_failed"): "warning",
        ("qemu/100", "backup_stale"): "warning",
    }


def test_a_job_that_fails_before_any_guest_is_reported_until_one_succeeds(lab, replies):
    job(replies, "2", lab.now - 2 * HOUR, "could not activate storage 'nas'")
    assert set(lab.found()) == {("vzdump/a", "backup_failed")}
    job(replies, "3", lab.now - HOUR, "WARNINGS: 1", "INFO: Finished Backup of VM 100 (00:00:09)")
    assert lab.found() == {}


def test_a_later_backup_of_one_guest_clears_its_failure(lab, replies):
    replies[TASKS].append({"id": "100", "endtime": lab.now - 2 * HOUR, "status": "unable to open file"})
    assert set(lab.found()) == {("qemu/100", "backup_failed")}
    replies[CONTENT] = [{"vmid": 100, "ctime": lab.now - HOUR}]
    assert lab.found() == {}


def test_a_failure_is_not_cleared_while_the_tasks_cannot_be_read(lab, replies):
    replies[CONTENT] = [{"vmid": 100, "ctime": lab.now - 20 * HOUR}]
    replies[TASKS].append({"id": "100", "endtime": lab.now - 2 * HOUR, "status": "unable to open file"})
    lab.run()
    del replies[TASKS]
    assert set(lab.found()) == {("qemu/100", "backup_failed"), ("vzdump", "source_failed")}


def test_an_empty_backup_list_is_not_staleness(lab, replies):
    replies[TASKS] = []
    result = lab.run()
    assert result.findings == []
    assert result.snapshot.resources["qemu/100"].concerns == ("no backup of it can be seen",)


def test_a_job_without_its_log_goes_stale_as_a_whole(lab, replies):
    del replies["nodes/a/tasks/UPID:a:1:/log"]
    assert lab.found() == {}
    assert set(lab.found(after=30 * HOUR)) == {("vzdump/a", "backup_stale")}


def test_a_guest_in_no_job_is_not_stale(lab, replies):
    replies["cluster/backup-info/not-backed-up"] = [{"vmid": 101}]
    assert set(lab.found(after=30 * HOUR)) == {("qemu/100", "backup_stale")}


@pytest.mark.parametrize(
    ("path", "resource"),
    [
        ("cluster/resources", "source/proxmox"),
        ("nodes/a/rrddata", "node/a"),
        ("nodes/a/disks/list", "disks/a"),
        ("nodes/a/disks/smart", "disk/a/S1"),
        (TASKS, "vzdump"),
    ],
)
def test_whatever_cannot_be_read_is_a_finding(lab, replies, path, resource):
    kept = replies.pop(path)
    assert set(lab.found()) == {(resource, "source_failed")}
    replies[path] = kept
    assert lab.found() == {}


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        (lambda given: given.pop("ca_file"), "not trusted"),
        (lambda given: given.update(url=given["url"].replace("https", "http")), "never sent in the clear"),
        (lambda given: given.update(token=TOKEN + "0"), "401"),
        (lambda given: given.update(verify=False), "no setting 'verify'"),
    ],
)
def test_a_bad_set_up_is_named_without_the_token(lab, replies, setting, cause):
    setting(lab.settings["proxmox"])
    (finding,) = lab.run().findings
    assert cause in finding.evidence
    assert "1234abcd" not in finding.evidence


@pytest.mark.parametrize(
    ("disk", "details", "verdict"),
    [
        ({"health": "OK", "wearout": 97}, {"text": "Critical Warning:   0x00\nPercentage Used:   3%"}, "healthy"),
        ({"health": "PASSED", "wearout": 12}, {}, "warning"),
        ({"health": "FAILED!"}, {}, "critical"),
        ({"health": "SMART Disabled"}, {}, "unknown"),
        ({"health": "PASSED"}, {"text": "Media and Data Integrity Errors:    1,204"}, "critical"),
        ({"health": "OK"}, {"text": "Elements in grown defect list: 9"}, "warning"),
        ({"health": "OK"}, {"text": "read:   512   0   0   512   0   8841.220   0"}, "healthy"),
        ({"health": "OK"}, {"text": "write:   0   0   0   0   0   120.004   3"}, "critical"),
        ({"health": "PASSED"}, {"attributes": [{"id": "  5", "name": "Reallocated_Sector_Ct", "raw": "7"}]}, "warning"),
        ({"health": "PASSED"}, {"attributes": [{"id": "  3", "raw": "0", "fail": "FAILING_NOW"}]}, "critical"),
    ],
)
def test_drives(disk, details, verdict):
    assert judge(as_report(disk, details)).verdict == verdict


@given(st.lists(st.sampled_from(["read: ", "Critical Warning: ", "Percentage Used: ", "0x", "9", ",", " ", "\n"])))
def test_no_text_clears_a_failed_drive(pieces):
    assert judge(as_report({"health": "FAILED"}, {"health": "OK", "text": "".join(pieces)})).verdict == "critical"


@pytest.mark.parametrize(
    ("status", "signal"),
    [
        *((status, "guest_unreachable") for status in ("io-error", "internal-error", "guest-panicked")),
        ("unknown", "source_failed"),
    ],
)
def test_a_guest_that_crashed_is_not_taken_for_a_stopped_one(lab, replies, status, signal):
    replies["nodes/a/qemu/100/rrddata"] = history(cpu=0.9)
    lab.run()
    row(replies, "qemu/100")["status"] = status
    assert set(lab.found()) == {("qemu/100", "high_cpu"), ("qemu/100", signal)}
    row(replies, "qemu/100")["status"] = "running"
    assert set(lab.found()) == {("qemu/100", "high_cpu")}


def test_an_offline_node_is_one_finding_with_its_guests(lab, replies):
    for name in ("node/b", "qemu/100"):
        row(replies, name).update(node="b", status="unknown")
    assert set(lab.found()) == {("node/b", "guest_unreachable")}


def test_one_calm_instant_clears_nothing_while_the_history_cannot_be_read(lab, replies):
    replies["nodes/a/rrddata"] = history(cpu=0.9)
    lab.run()
    del replies["nodes/a/rrddata"]
    assert set(lab.found()) == {("node/a", "high_cpu"), ("node/a", "source_failed")}


def ran(lab, replies, storage, hours_ago, failed=()):
    log = [f"INFO: starting new backup job: vzdump 100 101 --storage {storage} --quiet 1"]
    log += [
        f"ERROR: Backup of VM {n} failed - err" if n in failed else f"Finished Backup of VM {n}" for n in (100, 101)
    ]
    job(replies, f"{storage}{hours_ago}", lab.now - hours_ago * HOUR, "job errors" if failed else "OK", *log)


@pytest.fixture
def two_jobs(lab, replies):
    """A nightly job to pbs, which is working, and a weekly one to nas."""
    replies["cluster/backup"] = [
        {"storage": "pbs", "schedule": "02:00", "all": 1},
        {"storage": "nas", "schedule": "sun 01:00", "vmid": "100,101"},
        {"storage": "tape", "schedule": "02:00", "all": 1, "enabled": 0},
        {"storage": "tape", "schedule": "02:00", "all": 1, "exclude": "100,101"},
    ]
    replies[TASKS] = []
    for hours in range(3, 300, 24):
        ran(lab, replies, "pbs", hours)
    return replies


@pytest.mark.parametrize(
    ("hours", "failed", "expected"),
    [
        (150, (), set()),
        (150, (100,), {("qemu/100", "backup_failed"), ("qemu/100", "backup_stale")}),
        (200, (), {("qemu/100", "backup_stale"), ("lxc/101", "backup_stale")}),
    ],
)
def test_one_job_does_not_cover_for_another(lab, two_jobs, hours, failed, expected):
    ran(lab, two_jobs, "nas", hours, failed)
    findings = lab.run().findings
    assert {finding.key for finding in findings} == expected
    assert all("nas" in finding.evidence for finding in findings)


def test_a_job_that_cannot_start_is_not_hidden_by_a_later_one(lab, two_jobs):
    ran(lab, two_jobs, "nas", 180)
    job(two_jobs, "x", lab.now - 12 * HOUR, "could not activate storage 'nas': not online")
    assert set(lab.found()) == {("vzdump/a", "backup_failed")}


def test_guests_in_a_job_that_never_ran_have_no_backup_unless_they_are_new(lab, replies):
    replies[TASKS], replies["cluster/backup"] = [], [{"storage": "nas", "schedule": "02:00", "pool": "home"}]
    row(replies, "qemu/100")["pool"] = "home"
    row(replies, "lxc/101").update(pool="home", uptime=HOUR)
    assert set(lab.found()) == {("qemu/100", "backup_stale")}


@pytest.mark.parametrize(("kind", "notes"), [("pbs", "office-mail"), ("pbs", "web"), ("nfs", "office-mail")])
def test_another_clusters_backup_clears_nothing(lab, replies, kind, notes):
    row(replies, "storage/a/nas")["plugintype"] = kind
    ran(lab, replies, "nas", 3, failed=[100])
    replies[CONTENT] = [{"vmid": 100, "ctime": lab.now - HOUR, "notes": notes}]
    assert set(lab.found()) == {("qemu/100", "backup_failed")}


@pytest.mark.parametrize(
    ("schedule", "days"),
    [
        *(("02:00", 1), ("*/30", 1), ("daily", 1), ("*-*-* 21:00", 1), ("mon..fri 00:00", 3), ("sat,sun 02:30", 6)),
        *(("Sun 01:00", 7), ("monthly", 31), ("*-*-01 03:00", 31), ("sat *-1..7 15:00", 35), ("*-01-01", 366)),
    ],
)
def test_schedules(schedule, days):
    assert days_between_runs(schedule) == days


@pytest.mark.parametrize(
    ("status", "config", "is_known"),
    [
        ({"freemem": 1, "ballooninfo": {"free_mem": 1}}, {}, True),
        ({"ballooninfo": {"actual": 4 * GIB}}, {}, False),
        ({"status": "running"}, {"balloon": 0}, False),
    ],
)
def test_a_vm_without_a_balloon_device_or_its_driver_has_unknown_memory(lab, replies, status, config, is_known):
    replies["nodes/a/qemu/100/rrddata"] = history(cpu=0.1, mem=4 * GIB, maxmem=4 * GIB)
    row(replies, "qemu/100")["mem"] = 4 * GIB
    replies |= {"nodes/a/qemu/100/status/current": status, "nodes/a/qemu/100/config": config}
    assert set(lab.found()) == ({("qemu/100", "high_memory")} if is_known else set())


def test_a_drive_is_missing_only_if_its_node_was_read(lab, replies):
    replies["nodes/a/disks/list"].append({"devpath": "/dev/sdb", "serial": "S2", "health": "PASSED"})
    lab.run()
    drives = replies.pop("nodes/a/disks/list")
    assert set(lab.found()) == {("disks/a", "source_failed")}
    replies["nodes/a/disks/list"] = drives[:1]
    assert set(lab.found()) == {("disk/a/S2", "missing")}


def test_hard_drives_can_be_left_asleep(lab, replies):
    replies["nodes/a/disks/list"] = [{"devpath": "/dev/sda", "type": "hdd"}, {"devpath": "/dev/sdb", "type": "ssd"}]
    replies["nodes/a/disks/smart"] = {"health": "FAILED"}
    lab.settings["proxmox"]["let_drives_sleep"] = True
    assert set(lab.found()) == {("disk/a/sdb", "smart_failure")}


def test_a_hard_drive_that_is_left_asleep_is_still_missed(lab, replies):
    drives = [{"devpath": f"/dev/sd{letter}", "type": "hdd", "serial": letter.upper()} for letter in "ab"]
    replies["nodes/a/disks/list"], lab.settings["proxmox"]["let_drives_sleep"] = drives, True
    assert lab.found() == {}
    del drives[0]
    drives[0]["devpath"] = "/dev/sda"
    assert set(lab.found()) == {("disk/a/A", "missing")}
