"""Every command that reads many sessions takes exports, or says what needs the transcript."""

import json
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pyarrow.parquet as pq
import pytest
from pulse_sessions._cli.root import run

ROOT = Path(__file__).parent.parent
RELEASE = ROOT / "tests/compatibility/data/releases/9740079/stored"
EXAMPLE = ROOT / "docs/gate-example"
TRANSCRIPTS = ROOT / "packages/pulse-transcripts/tests/data"


@pytest.fixture
def cli(capsys):
    def invoke(*arguments):
        code = run([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        parsed = json.loads(out) if out and "--json" in arguments else None
        return SimpleNamespace(code=code, out=out, err=err, json=parsed)

    return invoke


@pytest.fixture
def shared(cli):
    """The example's two sides, exported without text."""
    cli("scan", EXAMPLE / "main", "--no-text", "--tag", "side=main", "--sink", "jsonl=shared/main")
    cli("scan", EXAMPLE / "pr", "--no-text", "--tag", "side=pr", "--sink", "parquet=shared/pr")


def test_overlapping_exports_in_two_formats_merge_to_the_totals_of_the_transcripts(cli):
    files = sorted({each["path"] for each in cli("scan", TRANSCRIPTS, "--json").json["sessions"]})
    third = len(files) // 3
    assert third > 2
    cli("scan", *files[: 2 * third], "--no-text", "--sink", "jsonl=shared/one")
    cli("scan", *files[third:], "--no-text", "--sink", "parquet=shared/other")
    totals = cli("scan", *files, "--json").json["totals"]
    assert cli("scan", "shared", "--json").json["totals"] == totals
    assert cli("scan", "shared", *files, "--json").json["totals"] == totals
    assert cli("report", "shared", "--json").json["totals"] == totals
    assert cli("spend", "shared", "--json").json["total"]["cost_usd"] == pytest.approx(totals["cost_usd"])


def test_parquet_gives_back_what_json_does(cli):
    cli("scan", EXAMPLE, "--tag", "a=b", "--sink", "parquet=table", "--sink", "json=list")
    from_parquet, from_json = (
        [each | {"path": None} for each in cli("scan", name, "--json").json["sessions"]] for name in ("table", "list")
    )
    assert len(from_json) == 16
    assert from_parquet == from_json


def test_a_newer_or_cut_parquet_file_is_reported(cli, shared):
    table = pq.read_table("shared/pr")
    pq.write_table(table.replace_schema_metadata({"pulse_format_version": "2"}), "newer")
    Path("cut").write_bytes(Path("shared/pr").read_bytes()[:-20])
    for name, cause in (("newer", "newer Pulse"), ("cut", "damaged Parquet")):
        result = cli("scan", name)
        assert result.code == 1
        assert cause in result.err


def test_the_exports_of_a_release_are_read_and_merged(cli):
    written = [json.loads(line) for line in (RELEASE / "scores.jsonl").read_text().splitlines()]
    expected = sorted((each["session_id"], each["score"], len(each["signals"])) for each in written)
    for names in (["scores.jsonl"], ["scores.parquet"], ["sidecars"], ["scores.jsonl", "scores.parquet", "sidecars"]):
        result = cli("scan", *(RELEASE / name for name in names), "--json").json
        assert result["problems"] == []
        assert (
            sorted((each["session_id"], each["score"], len(each["signals"])) for each in result["sessions"]) == expected
        )


def test_the_gate_and_compare_decide_as_on_the_transcripts(cli, shared):
    def gate(baseline, candidate):
        result = cli("gate", "--baseline", baseline, "--candidate", candidate, "--json").json
        return result | {"tasks": [task | {"worst": None} for task in result["tasks"]]}

    def compare(a, b):
        return cli("compare", "--a", a, "--b", b, "--json").json | {"a_name": None, "b_name": None}

    for command in (gate, compare):
        assert command("shared/main", "shared/pr") == command(EXAMPLE / "main", EXAMPLE / "pr")


def test_the_gate_warns_of_runs_that_were_exported_as_running(cli, shared):
    Path("recent").write_text(Path("shared/main").read_text().replace('"running": false', '"running": true'))
    (warning,) = cli("gate", "--baseline", "shared/main", "--candidate", "recent", "--json").json["warnings"]
    assert warning.startswith("8 runs had only just ended")


def test_costs_are_grouped_by_the_tags_of_exports(cli, shared):
    groups = cli("costs", "--corpus", "shared", "--group-by", "tag", "--json").json
    assert {name: group["sessions"] for name, group in groups.items()} == {"side=main": 8, "side=pr": 8}


def test_a_sidecar_without_text_is_the_same_session_in_the_lab(cli):
    shutil.copytree(EXAMPLE / "pr", "corpus")
    cli("scan", "corpus", "--no-text", "--sink", "sidecar=corpus/bare")
    assert cli("costs", "--json").json["coding"]["sessions"] == 8


def test_advice_comes_from_the_signals_alone(cli, shared):
    (problem,) = cli("advise", "shared", "--json").json["advice"]
    assert (problem["sessions"], problem["kind"]) == (6, "habit")


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("search tests shared", "a search needs transcripts"),
        ("doctor shared", "left out 16 sessions from exports"),
        ("commits --sessions shared", "list no commits"),
        ("skills --corpus shared", "name no skills"),
        ("export --corpus shared --out data", "hold no conversation"),
        ("corpus export shared --out snapshots", "hold no conversation"),
        ("leaderboard --corpus shared", "16 sessions came from exports"),
    ],
)
def test_what_needs_the_transcript_says_so(cli, shared, command, said):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", "init", "-q"], check=True)
    subprocess.run(["git", *identity, "commit", "-q", "--allow-empty", "-m", "Start"], check=True)
    assert said in cli(*command.split()).err
