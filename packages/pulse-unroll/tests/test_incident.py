import subprocess
import sys

import pytest
from pulse_sessions import PulseError


def test_without_a_step_it_takes_the_turning_point(run, sample):
    _, report = run("incident", "--trace", sample("a1"), "--window", 1)
    assert (report["bad_step"], report["window_range"]) == (9, [8, 10])
    assert report["timeline_window"][1]["duration_ms"] == 7200


def test_the_scores_fall_on_each_side_of_the_step(run, trace_text, write):
    failing = ("terminal", {"command": "make"}, '{"output": "Error 2", "exit_code": 2}')
    turns = [
        ("What is in a.py?", ("read_file", {"path": "a.py"}, "x = 1"), "One name."),
        ("Build it.", *[failing] * 4, "Hm."),
    ]
    _, report = run("incident", "--trace", write(trace_text(*turns)))
    assert report["timeline_window"][3]["name"] == "terminal"
    assert report["score_before"] == 100 > report["score_after"] == report["score_full"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
@pytest.mark.parametrize(("mark", "step", "tool"), [("a1", 15, "patch"), ("a1", 6, "terminal"), ("c3", 9, "read_file")])
def test_the_counterfactuals_run_as_printed(run, sample, home, mark, step, tool):
    trace = sample(mark).rename(home / "it's $(touch mark) a;b.py")
    _, report = run("incident", "--trace", trace, "--bad-step", step, "--window", 0)
    window, substitution = (
        subprocess.run(line, shell=True, check=True, capture_output=True, text=True).stdout
        for line in report["counterfactual"].splitlines()
    )
    assert f'"steps": [\n    {{\n      "step": {report["timeline_window"][0]["replay_step"]},' in window
    assert f'"kind": "{report["timeline_window"][0]["kind"]}"' in window.partition('"messages":')[0]
    assert f"[substituted] {tool}(" in substitution
    assert not (home / "mark").exists()


@pytest.mark.parametrize(("flags", "reason"), [((), "no turning point"), (("--bad-step", 18), "0 to 17")])
def test_a_step_that_cannot_be_found_is_an_error(run, sample, flags, reason):
    with pytest.raises(PulseError, match=reason):
        run("incident", "--trace", sample("c3"), *flags)
