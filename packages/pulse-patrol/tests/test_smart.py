import json
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pulse_sessions_patrol._sources import smartctl
from pulse_sessions_patrol._sources.smart import heat, judge

PASSED = {"smart_status": {"passed": True}}
PHISON = {"model_family": "Phison Driven SSDs"}


def ata(number, name, raw=0, string=None, **more):
    row = {"id": number, "name": name, "value": 100, "raw": {"value": raw, "string": string or str(raw)}, **more}
    return {**PASSED, "ata_smart_attributes": {"table": [row]}}


def nvme(**log):
    return {**PASSED, "nvme_smart_health_information_log": log}


def self_tests(*statuses):
    return {**PASSED, "ata_smart_self_test_log": {"standard": {"table": [{"status": s} for s in statuses]}}}


CASES = {
    "clean": (PASSED, "healthy"),
    "self-assessment failed": ({"smart_status": {"passed": False}}, "critical"),
    "no status": ({}, "unknown"),
    "no status, yet pending sectors": ({**ata(197, "Current_Pending_Sector", 3), "smart_status": {}}, "critical"),
    "a controller refused a command": ({**PASSED, "smartctl": {"exit_status": 4}}, "healthy"),
    "failing now": (ata(10, "Spin_Retry_Count", when_failed="now"), "critical"),
    "once too warm": (ata(190, "Airflow_Temperature_Cel", when_failed="past"), "healthy"),
    "failed in the past": (ata(3, "Spin_Up_Time", when_failed="past", flags={"prefailure": True}), "watch"),
    "pending": (ata(197, "Current_Pending_Sector", 2), "critical"),
    "offline uncorrectable": (ata(198, "Offline_Uncorrectable", 1), "critical"),
    "198 reused for reads": (ata(198, "Host_Reads_GiB", 5123), "healthy"),
    "197 reused for corrections": (ata(197, "Current_Pending_ECC_Cnt", 1), "healthy"),
    "more than the one that flickers": (ata(197, "Current_Pending_ECC_Cnt", 12), "critical"),
    "197 as read failures": (ata(197, "Total_Unc_Read_Failures", 3), "critical"),
    "197 as failed blocks": (ata(197, "Read_Failure_Blk_Ct", 3), "critical"),
    "187 abbreviated": (ata(187, "Reported_UE_Counts", 3), "warning"),
    "5 as smartctl spells it for SanDisk": (ata(5, "Retried_Blk_Ct", 3), "warning"),
    "reallocated": (ata(5, "Reallocated_Sector_Ct", 16), "warning"),
    "spares packed above a zero count": (ata(5, "Reallocated_Sector_Ct", 2000 << 32, "0 (0 2000)"), "healthy"),
    "count packed with spares": (ata(5, "Reallocated_Sector_Ct", (1990 << 32) + 10, "10 (0 1990)"), "warning"),
    "reported uncorrectable": (ata(187, "Reported_Uncorrect", 4), "warning"),
    "vendor's read error rate": (ata(1, "Raw_Read_Error_Rate", 77_000_123), "healthy"),
    "vendor's timeouts": (ata(188, "Command_Timeout", 65537), "healthy"),
    "crc": (ata(199, "UDMA_CRC_Error_Count", 12), "watch"),
    "error log": ({**PASSED, "ata_smart_error_log": {"extended": {"count": 2}}}, "watch"),
    "worn SATA SSD": (ata(177, "Wear_Leveling_Count", 2900, value=12), "warning"),
    "Phison's life left is raw": ({**ata(231, "SSD_Life_Left", 97, value=3), **PHISON}, "healthy"),
    "worn Phison": ({**ata(231, "SSD_Life_Left", 9), **PHISON}, "warning"),
    "Phison with no raw value": ({**ata(231, "SSD_Life_Left", 0), **PHISON}, "healthy"),
    "others' life left is normalised": (ata(231, "SSD_Life_Left", 97, value=3), "warning"),
    "worn older Crucial": (ata(202, "Perc_Rated_Life_Used", 91, value=9), "warning"),
    "a wear attribute that counts up": (ata(230, "Media_Wearout_Indicator", value=2), "healthy"),
    "no life left": (ata(233, "Media_Wearout_Indicator", value=0), "warning"),
    "worn out Phison": ({**ata(231, "SSD_Life_Left", 0, value=1), **PHISON}, "warning"),
    "169 counts down its raw value": (ata(169, "Remaining_Lifetime_Perc", 5), "warning"),
    "169 at the end": (ata(169, "Remaining_Lifetime_Perc", 0, value=0), "warning"),
    "169 nearly new": (ata(169, "Remaining_Lifetime_Perc", 93, value=93), "healthy"),
    "169 reused for bad blocks": (ata(169, "Bad_Block_Count", 0), "healthy"),
    "self-test failed": (self_tests({"string": "Aborted"}, {"passed": False}), "warning"),
    "self-test has passed since": (self_tests({"passed": True}, {"passed": False}), "healthy"),
    "NVMe warning": (nvme(critical_warning=4), "critical"),
    "NVMe media errors": (nvme(media_errors=1), "critical"),
    "NVMe rejected commands": (nvme(num_err_log_entries=900, unsafe_shutdowns=40), "healthy"),
    "NVMe at the line": (nvme(percentage_used=80), "healthy"),
    "NVMe worn": (nvme(percentage_used=81), "warning"),
    "SCSI defects": ({**PASSED, "scsi_grown_defect_list": 3}, "warning"),
    "SCSI worn": ({**PASSED, "scsi_percentage_used_endurance_indicator": 90}, "warning"),
    "SCSI corrected": ({**PASSED, "scsi_error_counter_log": {"read": {"total_errors_corrected": 9000}}}, "healthy"),
    "SCSI verify": ({**PASSED, "scsi_error_counter_log": {"verify": {"total_uncorrected_errors": 1}}}, "critical"),
}


@pytest.mark.parametrize(("report", "verdict"), CASES.values(), ids=CASES)
def test_verdict(report, verdict):
    health = judge(report)
    assert health.verdict == verdict
    assert bool(health.reasons) == (verdict != "healthy")


KEYS = st.sampled_from(
    [
        *("smart_status", "passed", "ata_smart_attributes", "table", "id", "name", "raw", "value", "string"),
        *("nvme_smart_health_information_log", "critical_warning", "scsi_error_counter_log", "read", "smartctl"),
        *("messages", "temperature", "current", "ata_device_statistics", "pages", "nvme_self_test_log"),
    ]
)
LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | st.sampled_from([5, 197, 199])
VALUES = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4))


@given(st.dictionaries(KEYS, VALUES, max_size=5))
def test_no_report_is_healthy_unless_the_drive_says_so(report):
    heat(report)
    assert judge(report).verdict != "healthy" or report["smart_status"]["passed"] is True
    assert judge({**report, "smart_status": {"passed": False}}).verdict == "critical"


def test_saved_reports_are_named_by_stem_and_a_bad_one_is_a_finding(lab, tmp_path):
    (tmp_path / "good.json").write_text(json.dumps(PASSED))
    (tmp_path / "bay 2.json").write_text(json.dumps(nvme(media_errors=2), indent=1), encoding="utf-16", newline="\r\n")
    (tmp_path / "torn.json").write_text('{"smart_status": {"pas')
    (tmp_path / "locked.json").write_text(json.dumps({"smartctl": {"messages": [{"string": "Permission denied"}]}}))
    (tmp_path / "virtual.json").write_text(json.dumps({"smart_support": {"available": False}}))
    lab.use("smartctl", {"json_dir": str(tmp_path)})
    assert lab.found() == {
        ("bay 2", "smart_failure"): "critical",
        ("torn", "source_failed"): "warning",
        ("locked", "source_failed"): "warning",
        ("virtual", "source_failed"): "watch",
    }


@pytest.mark.parametrize("folder", [".", "missing"])
def test_a_folder_without_reports_is_no_all_clear(lab, tmp_path, folder):
    lab.use("smartctl", {"json_dir": str(tmp_path / folder)})
    assert lab.found() == {("source/smartctl", "source_failed"): "warning"}


def test_crc_errors_warn_for_a_week_after_they_grow(lab, tmp_path):
    lab.use("smartctl", {"json_dir": str(tmp_path)})
    seen = []
    for count, days in ((40, 0), (40, 1), (45, 1), (45, 1), (45, 8)):
        (tmp_path / "a.json").write_text(json.dumps(ata(199, "UDMA_CRC_Error_Count", count)))
        seen += [signal for _, signal in lab.found(after=days * 86400)]
    assert seen == ["disk_watch", "disk_watch", "smart_failure", "smart_failure", "disk_watch"]


def test_live_drives_are_read_whatever_the_exit_status(lab, tmp_path):
    replies = {
        "--scan": {"devices": [{"name": "/dev/sda", "type": "scsi"}, {"name": "/dev/sdb", "type": "sat"}]},
        "/dev/sda": {"serial_number": "Z1", "smart_status": {"passed": False}},
        "/dev/sdb": {"smartctl": {"messages": [{"string": "Device is in STANDBY mode, exit(2)"}]}},
    }
    script = tmp_path / "smartctl.py"
    script.write_text(f"import json, sys; print(json.dumps({replies!r}[sys.argv[-1]])); sys.exit(8)")
    lab.use("smartctl", {"command": [sys.executable, "-S", str(script)]})
    result = lab.run()
    assert [finding.key for finding in result.findings] == [("disk/Z1", "smart_failure")]
    assert "asleep" in result.snapshot.resources["disk/sdb"].detail
    lab.use("smartctl", {"command": [str(tmp_path / "missing")]})
    assert set(lab.found()) == {("disk/Z1", "smart_failure"), ("source/smartctl", "source_failed")}


@pytest.mark.parametrize(
    ("model", "severity"),
    [("QEMU QEMU HARDDISK", "watch"), ("VMware Virtual disk", "watch"), ("HGST HUS72", "warning")],
)
def test_a_virtual_disk_is_no_alarm_where_smartctl_is_too_old_to_say_that_it_lacks_smart(
    lab, tmp_path, model, severity
):
    (tmp_path / "sda.json").write_text(json.dumps({"device": {"protocol": "SCSI"}, "model_name": model}))
    lab.use("smartctl", {"json_dir": str(tmp_path)})
    assert lab.found() == {("sda", "source_failed"): severity}


ASLEEP = {"smartctl": {"messages": [{"string": "Device is in STANDBY mode, exit(2)"}]}}


def live(lab, printing, **drives):
    """Each drive is its serial number, or None if it is asleep."""
    reports = {f"/dev/{name}": {**PASSED, "serial_number": each} if each else ASLEEP for name, each in drives.items()}
    reports["--scan"] = {"devices": [{"name": path, "type": "sat"} for path in reports]}
    lab.use("smartctl", {"command": printing(**{word: json.dumps(each) for word, each in reports.items()})})
    return set(lab.found())


@pytest.mark.parametrize(
    ("later", "missing"),
    [
        ({"sda": "A", "sdb": None, "sdc": None}, []),
        ({"sda": None, "sdb": "A", "sdd": None}, []),
        ({"sda": "A", "sdc": None}, ["B"]),
        ({"sda": "A", "sdb": "NEW", "sdd": "C"}, ["B"]),
    ],
    ids=["asleep", "asleep under a new name", "gone beside one that sleeps", "replaced"],
)
def test_a_drive_that_vanishes_is_a_finding_and_one_that_sleeps_is_none(lab, printing, later, missing):
    assert live(lab, printing, sda="A", sdb="B", sdc=None) == set()
    assert live(lab, printing, **later) == {(f"disk/{serial}", "missing") for serial in missing}
    assert ("disk/B", "missing") not in live(lab, printing, sda="A", sdb="B", sdc=None)


def test_saved_reports_say_nothing_of_other_drives(lab, printing, tmp_path):
    live(lab, printing, sda="A")
    for folder in (tmp_path / "one", tmp_path / "two"):
        folder.mkdir()
        (folder / f"{folder.name}.json").write_text(json.dumps(PASSED))
        (folder / "asleep.json").write_text(json.dumps(ASLEEP))
        lab.use("smartctl", {"json_dir": str(folder)})
        assert lab.found() == {}


def test_a_sata_drives_type_is_given_so_that_detecting_it_cannot_wake_it(tmp_path, monkeypatch):
    monkeypatch.setattr(smartctl, "_BLOCK_DEVICES", tmp_path)
    (tmp_path / "sda" / "device").mkdir(parents=True)
    (tmp_path / "sda" / "device" / "vendor").write_text("ATA     \n")
    assert [smartctl._type_option(path, "scsi") for path in ("/dev/sda", "/dev/sdb")] == [["--device", "sat"], []]
