import hashlib
import json
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pulse_sessions import Engine, PulseError, load
from pulse_sessions_unroll.artifacts import manifest

KEY = "ghp_" + "a1B2" * 9


@pytest.fixture
def artifact(run, sample):
    return Path(run("bundle", sample("a1"))[1]["artifact"])


@pytest.fixture
def original(sample, write):
    """An artifact as hermes-pulse writes it."""

    def make(pinned=None, **fields):
        content = sample("c3").read_bytes()
        write(content, "old/t.py")
        write(json.dumps(pinned), "old/t.score.json")
        fields = {"trace": "t.py", "sidecar": pinned and "t.score.json", "artifact_schema": 2} | fields
        return write(
            json.dumps({"sha256": hashlib.sha256(content).hexdigest()} | fields), "old/run-manifest.json"
        ).parent

    return make


def checks(result):
    code, report = result
    return code, *(report[key] for key in ("loads", "hash_matches", "score_reproduces", "verdict"))


def test_a_bundle_verifies_anywhere_and_names_no_local_path(run, artifact, sample, home):
    assert next(artifact.glob("*.py")).read_bytes() == sample("a1").read_bytes()
    assert not any(home.name in file.read_text() for file in artifact.iterdir())
    assert checks(run("verify", artifact.rename("moved"))) == (0, True, True, True, "verified")


@given(file=st.integers(0, 2), place=st.integers(0, 10**6), mask=st.integers(1, 255))
def test_one_changed_byte_fails(run, artifact, file, place, mask):
    path = sorted(artifact.iterdir())[file]
    changed = bytearray(content := path.read_bytes())
    changed[place % len(content)] ^= mask
    path.write_bytes(changed)
    code, report = run("verify", artifact)
    path.write_bytes(content)
    assert (code, report["hash_matches"]) == (1, False)


def test_a_forged_score_with_fresh_hashes_is_tampering(run, artifact):
    trace, sidecar, listing = sorted(artifact.iterdir())
    sidecar.write_text(json.dumps(json.loads(sidecar.read_text()) | {"score": 100}))
    listing.write_bytes(manifest.write(trace.name, trace.read_bytes(), sidecar.read_bytes(), {}, Engine().fingerprint))
    assert checks(run("verify", artifact)) == (1, True, True, False, "tampered")


@pytest.mark.parametrize(("version", "failed"), [("0.0.1", {}), (manifest.__version__, {"tool_error": "KeyError"})])
def test_another_release_or_a_failed_detector_is_not_tampering(run, artifact, monkeypatch, version, failed):
    trace, sidecar, listing = sorted(artifact.iterdir())
    pinned = json.loads(sidecar.read_text())
    sidecar.write_text(json.dumps(pinned | {"score": 100, "engine": pinned["engine"] | {"failed": failed}}))
    monkeypatch.setattr(manifest, "__version__", version)
    listing.write_bytes(manifest.write(trace.name, trace.read_bytes(), sidecar.read_bytes(), {}, Engine().fingerprint))
    assert checks(run("verify", artifact)) == (1, True, True, False, "different-engine")


def test_other_settings_are_not_tampering(run, sample, artifact, monkeypatch):
    monkeypatch.setenv("PULSE_SIGNALS_LATENCY_REGRESSION_PENALTY", "30")
    assert run("verify", artifact)[0] == 0
    tuned = run("bundle", sample("a1"), "--out", "tuned")[1]["artifact"]
    monkeypatch.delenv("PULSE_SIGNALS_LATENCY_REGRESSION_PENALTY")
    assert checks(run("verify", tuned)) == (1, True, True, False, "different-engine")


def test_artifacts_of_hermes_pulse_are_read(run, original):
    assert checks(run("verify", original({"score": 100, "penalty": 0}))) == (0, True, True, True, "verified")
    assert checks(run("verify", original({"score": 88, "penalty": 12}))) == (1, True, True, False, "different-engine")
    assert checks(run("verify", original())) == (0, True, True, None, "verified")


def test_a_bundle_of_an_earlier_engine_is_intact(run, home, monkeypatch, pulse):
    old = shutil.copytree(Path(__file__).parent / "data" / "v1.artifact", home / "v1")
    # Whatever today's detectors make of the trace, this penalty keeps them from giving the pinned score.
    monkeypatch.setenv("PULSE_SIGNALS_LATENCY_REGRESSION_PENALTY", "33")
    assert checks(run("verify", old)) == (0, True, True, False, "intact")
    assert run("verify", old)[1]["pinned_score"] == 90
    assert "comes from another engine" in pulse("verify", old).stdout
    assert run("verify", old, "--strict")[0] == 1
    (old / "v1.py").write_text((old / "v1.py").read_text() + "# edited\n")
    assert (run("verify", old)[0], run("verify", old)[1]["verdict"]) == (1, "tampered")


def test_an_edited_detector_does_not_turn_a_bundle_into_a_forgery(artifact, pulse, tmp_path, monkeypatch):
    copy = shutil.copytree(Path(manifest.__file__).parents[1], tmp_path / "pulse_sessions_unroll")
    rules = copy / "signals.py"
    rules.write_text(rules.read_text().replace("each.duration_ms > limit_ms", "False"))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    done = pulse("verify", artifact, "--json")
    assert checks((done.returncode, json.loads(done.stdout))) == (0, True, True, False, "intact")


def test_no_path_leads_out(run, original, sample, home):
    outside = sample("c3")
    (original() / "link.py").symlink_to(outside)
    for name in (f"../corpus/{outside.name}", str(outside), "link.py", "..", "a\0b", "..\\t.py"):
        assert checks(run("verify", original(trace=name))) == (1, False, False, False, "unreadable")
        assert run("verify", original(sidecar=name))[1]["verdict"] == "unreadable"


def test_files_that_no_hash_covers_are_named(run, artifact, original):
    assert run("verify", artifact)[1]["unchecked"] == []
    (artifact / "json.py").touch()
    assert run("verify", artifact)[1]["unchecked"] == ["json.py"]
    assert run("verify", original({"score": 100, "penalty": 0}))[1]["unchecked"] == ["t.score.json"]


def test_a_newer_artifact_is_refused(run, original):
    assert "newer Pulse" in run("verify", original(artifact_schema=3))[1]["problems"][0]


def test_credentials_are_replaced_and_the_receipt_says_so(run, trace_text, write):
    call = ("login", {"password": "hunter2hunter2"}, f'{{"note": "first\\n{KEY}"}}')
    trace = write(trace_text((f"Use\n{KEY} and mail ann@example.org", call, "Sent to [REDACTED:email].")))
    receipt = run("bundle", trace)[1]["redaction_receipt"]
    assert receipt["replaced"] == {"github_token": 2, "assigned_secret": 1}
    assert (receipt["remaining"], receipt["marks_from_capture"]) == ({"email": 1}, 1)
    bundled = "".join(file.read_text() for file in Path("trace.artifact").iterdir())
    assert (KEY in bundled, "hunter2" in bundled, KEY in trace.read_text()) == (False, False, True)
    assert (
        load("trace.artifact/trace.py")[0].messages[0].text == "Use\n[REDACTED:github_token] and mail ann@example.org"
    )
    assert run("verify", "trace.artifact")[0] == run("replay", "--corpus", "trace.artifact")[0] == 0


def test_an_artifact_is_never_overwritten(run, artifact, sample):
    trace = sample("a1")
    assert run("bundle", trace)[0] == 0
    trace.write_text(trace.read_text() + "# more\n")
    with pytest.raises(PulseError, match="exists and differs"):
        run("bundle", trace)
    assert run("verify", artifact)[0] == 0


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such names")
def test_no_artifact_is_written_that_its_name_would_keep_from_verifying(run, sample, home):
    for name in ("a\\b.py", "c:d.py"):
        with pytest.raises(PulseError, match="rename it"):
            run("bundle", sample("a1").rename(home / name))
    trace = sample("a1").rename(home / "run at 9.00\u202fAM.py")
    assert run("verify", run("bundle", trace)[1]["artifact"])[0] == 0


def test_a_password_is_replaced_whole(run, trace_text, write):
    call = ("login", {"password": "c0rrect9horse battery;staple, token=Zq8vLm2Xp9Rt"}, "ok")
    run("bundle", write(trace_text(("Log in.", call, "Done."))))
    (session,) = load("trace.artifact/trace.py")
    assert session.messages[1].calls[0].arguments == {"password": "[REDACTED:assigned_secret]"}


def test_a_password_is_also_replaced_where_no_name_gives_it_away(run, trace_text, write):
    calls = [("login", {"password": value}, "ok") for value in ("hunter2hunter2", "postgres")]
    receipt = run("bundle", write(trace_text(("Try hunter2hunter2 on postgres.", *calls, "Done."))))[1]
    assert load("trace.artifact/trace.py")[0].messages[0].text == "Try [REDACTED:assigned_secret] on postgres."
    assert "hunter2" not in "".join(file.read_text() for file in Path("trace.artifact").iterdir())
    assert receipt["redaction_receipt"]["replaced"]["assigned_secret"] >= 2
