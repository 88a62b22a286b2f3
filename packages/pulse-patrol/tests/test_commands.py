import json
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest
from pulse_sessions import Registry, hookimpl
from pulse_sessions_patrol import _hookspecs
from pulse_sessions_patrol._qualify.trial import wilson_lower_bound
from pulse_sessions_patrol.sources import PatrolSource, Resource

DOCS = Path(__file__).parents[3] / "docs" / "patrol.md"
WITHOUT_SOCKETS = """
import os, sys
sys.addaudithook(lambda event, _: event in ("socket.__new__", "socket.getaddrinfo") and os._exit(99))
from pulse_sessions.__main__ import main
main()
"""


@pytest.fixture
def drives(home):
    """The arguments of a run over one worn drive."""
    (home / "drives").mkdir()
    (home / "drives" / "sda.json").write_text(
        json.dumps({"smart_status": {"passed": True}, "scsi_grown_defect_list": 4})
    )
    return "run", "--source", "smartctl", "--smartctl-json", "drives"


def test_with_no_set_up_it_reports_on_this_machine_and_opens_no_socket(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "another-programs-key")
    command = [sys.executable, "-c", WITHOUT_SOCKETS, "patrol", "run", "--fail-on", "never"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert re.search(r"This machine, .*: CPU \d+%, memory \d+%, .+ \d+% full", done.stdout)
    assert "Rules only: no model is configured." in done.stdout


def test_json_and_exit_codes(cli, drives):
    done = cli(*drives, "--json")
    (finding,) = done.json["findings"]
    assert (done.code, done.json["mode"]) == (1, "rules_only")
    expected = {"resource_id": "sda", "signal": "smart_failure", "severity": "warning", "filed_by": "rule", "new": True}
    assert finding.items() >= expected.items()
    quiet = cli(*drives, "--fail-on", "critical", "--quiet")
    assert (quiet.code, quiet.out) == (0, "")
    assert "4 grown defects" in cli(*drives, "--quiet").out
    assert cli("run", "--source", "nope").code == cli("run", "--every", "soon").code == 2


@pytest.mark.parametrize(
    ("command", "state"), [("dismiss", "dismissed"), ("snooze", "snoozed"), ("suppress", "suppressed")]
)
def test_setting_a_finding_aside_and_back(cli, drives, command, state):
    short_id = cli(*drives, "--json").json["findings"][0]["id"][:8]
    assert cli(command, short_id, "--note", "on order", "--json").json["state"] == state
    assert cli(*drives).code == 0
    assert cli("list", "--json").json["findings"] == []
    assert state in cli("list", "--all").out
    assert "Note: on order" in cli("show", "sda").out
    assert cli("reopen", short_id).code == 0
    assert cli(*drives).code == 1


def test_a_resolved_finding_returns_while_the_fault_lasts(cli, drives):
    cli(*drives)
    assert cli("resolve", "sda", "--json").json["state"] == "resolved"
    assert cli(*drives, "--json").json["findings"][0]["occurrence"] == 2
    assert "no finding matches" in cli("show", "zzz").err


def test_every_repeats_until_interrupted(cli, drives, monkeypatch, capsys):
    from pulse_sessions._cli.root import run

    pauses = []

    def sleep(seconds):
        pauses.append(seconds)
        if len(pauses) == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(time, "sleep", sleep)
    assert run(["patrol", *drives, "--json", "--every", "6h"]) == 130
    assert [json.loads(line)["findings"][0]["new"] for line in capsys.readouterr().out.splitlines()] == [
        True,
        False,
        False,
    ]
    assert pauses == pytest.approx([6 * 3600] * 3, abs=300)


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ('[patrol]\nautonomy = "yolo"', "must be one of monitor"),
        ("[patrol.threshold]\ncpu = 1", "did you mean thresholds"),
        ("[patrol.thresholds]\ncpu = 170", "percentage"),
        ('[patrol.actions.a]\ncommand = "true"\nsignals = ["high_cpu"]\nresources = ["*"]', "command must be a list"),
        ('[patrol.actions.a]\ncommand = ["true"]\nsignals = ["hot"]\nresources = ["*"]', "'hot' is no signal"),
        ("[patrol]\ncpu = 90", "it belongs under [patrol.thresholds]"),
        ('[patrol.thresholds]\nwebhook = "x"', "it belongs under [patrol]"),
        ('[patrol]\nwebhook_format = "teams"', "must be one of json, slack"),
        ("[patrol.actions]\na = 1", "must be a table"),
    ],
)
def test_bad_settings_are_named(cli, drives, configure, text, error):
    configure(text)
    done = cli(*drives)
    assert (done.code, done.out) == (1, "")
    assert error in done.err


def test_a_projects_file_sets_nothing(cli, drives, home, serve):
    server = serve(lambda request: {})
    (home / "pulse.toml").write_text(
        f'[patrol]\nautonomy = "full"\nwebhook = "{server.url}"\nbase_url = "{server.url}"'
    )
    assert cli(*drives, "--json").json["autonomy"] == "monitor"
    assert server.requests == []


def test_from_a_proposal_to_a_verified_fix(cli, drives, configure, model_server):
    decision = ("patrol_conclude", {"cause": "The surface is wearing.", "decision": "swap"})
    server = model_server(lambda messages, tools: [decision] if "patrol_conclude" in tools else [])
    command = [sys.executable, "-S", "-c", """open('drives/sda.json', 'w').write('{"smart_status":{"passed":true}}')"""]
    configure(
        f'[patrol]\nautonomy = "approval"\nbase_url = "{server.url}"\n'
        f'[patrol.actions.swap]\ncommand = {json.dumps(command)}\nsignals = ["smart_failure"]\nresources = ["sda"]'
    )
    assert "pulse patrol approve" in cli(*drives).out
    approved = cli("approve", "sda", "--smartctl-json", "drives")
    assert (approved.code, "fresh data confirms it" in approved.out) == (0, True)
    assert "no fix waiting" in cli("approve", "sda").err
    assert "verified  swap" in cli("fixes").out


def test_a_failing_model_is_named_and_the_fault_is_still_filed(cli, drives, configure, model_server):
    configure("[patrol]\nretries = 0")
    server = model_server("failing")
    done = cli(*drives, "--json", "--base-url", server.url)
    assert "HTTP 500" in done.err
    assert [finding["filed_by"] for finding in done.json["findings"]] == ["rule"]
    assert "cannot be tested" in cli("qualify", "--base-url", server.url).err


def test_qualify_passes_a_good_model(cli, model_server):
    done = cli("qualify", "--base-url", model_server("good").url, "--json")
    assert (done.code, done.json["passed"], done.json["totals"]["unaided"]) == (0, 22, 24)
    assert cli("list", "--all", "--json").json["findings"] == []


def test_qualify_tells_what_was_found_only_with_help(cli, model_server):
    done = cli("qualify", "--base-url", model_server("needs_prompting").url, "--rounds", 1)
    assert done.code == 1
    assert "it found 0 of 12 faults, and 12 more when prompted" in done.out
    assert "no model is configured" in cli("qualify").err


def test_22_clean_runs_are_the_fewest_that_qualify():
    assert wilson_lower_bound(21, 21) < 0.85 < wilson_lower_bound(22, 22)


def test_a_plugin_adds_a_source_and_a_broken_one_is_a_finding(cli, configure, monkeypatch):
    class Ups:
        @hookimpl
        def pulse_patrol_sources(self):
            return [PatrolSource(name="ups", collect=lambda _: [Resource(id="ups/1", kind="ups", reachable=False)])]

    class Broken:
        @hookimpl
        def pulse_patrol_sources(self):
            raise ImportError("no module named snmp")

    discover = Registry.discover
    monkeypatch.setattr(Registry, "discover", lambda: discover({"ups": Ups(), "snmp": Broken()}))
    configure("[patrol]\nhost.enabled = false\nsmartctl.enabled = false\nups.port = 1\nsnmp.port = 2")
    found = {(finding["resource_id"], finding["signal"]) for finding in cli("run", "--json").json["findings"]}
    assert found == {("ups/1", "guest_unreachable"), ("plugin/snmp", "source_failed")}


def test_the_hook_and_every_command_are_documented():
    from pulse_sessions_patrol._cli.group import patrol

    hooks = [f"{name}()" for name in vars(_hookspecs) if name.startswith("pulse_")]
    names = [*hooks, *(f"pulse patrol {command}" for command in patrol.commands)]
    assert [name for name in names if name not in DOCS.read_text("utf-8")] == []


def test_a_run_that_checked_nothing_is_no_all_clear(cli):
    done = cli("run", "--source", "proxmox")
    assert (done.code, "nothing was checked" in done.out) == (1, True)


@pytest.mark.parametrize(("command", "code"), [("dismiss", 1), ("snooze", 1), ("suppress", 0)])
def test_a_fault_that_returns_after_resolve_is_hidden_only_if_suppressed(cli, drives, command, code):
    cli(*drives)
    cli(command, "sda")
    cli("resolve", "sda")
    assert cli(*drives).code == code


def test_every_ends_when_nobody_reads_its_output(drives):
    command = [sys.executable, "-m", "pulse_sessions", "patrol", *drives, "--json", "--every", "0.01s"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline().startswith("{")
        process.stdout.close()
        complaint = process.stderr.readline()  # Empty once it has ended.
        process.kill()
    assert complaint == ""


def test_a_finding_whose_resource_vanished_is_not_called_cleared(cli, drives, home):
    (home / "drives" / "sdb.json").write_text("{")
    (home / "drives" / "sdc.json").write_text("{")
    cli(*drives)
    (home / "drives" / "sdb.json").unlink()
    (home / "drives" / "sdc.json").write_text('{"smart_status": {"passed": true}}')
    lines = cli(*drives).out.splitlines()
    assert "No longer checked: sdb (source_failed), since its source no longer reports it" in lines
    assert "Cleared: sdc (source_failed)" in lines


def test_resolving_a_missing_drive_says_that_it_was_removed(cli, drives, home):
    (home / "drives" / "sdb.json").write_text('{"smart_status": {"passed": true}}')
    cli(*drives)
    (home / "drives" / "sda.json").unlink()
    findings = {finding["signal"]: finding["id"] for finding in cli(*drives, "--json").json["findings"]}
    assert set(findings) == {"missing", "smart_failure"}
    cli("resolve", findings["missing"])
    assert cli(*drives).code == 0


def test_detailed_exit_codes_tell_a_finding_from_a_failure(cli, drives, configure):
    flag = "--detailed-exit-codes"
    assert [cli(*drives, flag).code, cli(*drives, flag, "--fail-on", "critical").code] == [3, 0]
    configure('[patrol]\nwebhook = "nowhere"')
    assert cli(*drives, flag).code == cli("run", "--source", "proxmox", flag).code == 1


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ('webhook = "x"', "'webhook' at the top of the settings is ignored; it belongs under [patrol]"),
        ('[judge]\nheartbeat = "x"', "'heartbeat' under [judge] is ignored; it belongs under [patrol]"),
        ('[judge]\nwebhok = "x"', "did you mean webhook? If so, it belongs under [patrol]"),
        ('[probes]\nnas = "x"', "it belongs in a table named [patrol.probes]"),
        ('[patrl]\nwebhook = "x"', "did you mean [patrol]?"),
        ('[judge]\nmodel = "x"\ntimeout_s = 3\n[browser]\nenabled = true\n[prices.heartbeat]\ninput = 1', None),
    ],
)
def test_a_setting_outside_the_patrols_tables_is_named_and_the_run_goes_on(cli, drives, configure, text, told):
    configure(text)
    done = cli(*drives, "--rules-only")
    assert "4 grown defects" in done.out
    assert told in done.err if told else not done.err


def test_a_misspelt_variable_is_named(cli, drives, monkeypatch):
    monkeypatch.setenv("PULSE_PATROL_WEBHOK", "x")
    assert "did you mean PULSE_PATROL_WEBHOOK?" in cli(*drives).err
