import json
import subprocess
import sys

import numpy as np
import pytest
from pulse_sessions_wake._learning.lstm import Network
from pulse_sessions_wake._model.arguments import check_command, fill_command


def test_a_file_wakes_a_command_and_the_weights_outlive_a_kill(home, pulse):
    (home / "in").mkdir()
    script = "import sys; open('in/own.pdf', 'w').write(sys.stdin.read())"
    module = {
        "module_id": "m",
        "question_template": "See {location}",
        "filesystem": {"watch_directories": ["gone", "in"], "relevant_extensions": [".pdf"], "settle_seconds": 0.1},
        "agent": {"command": [sys.executable, "-c", script]},
    }
    (home / "m.json").write_text(json.dumps(module))
    (home / "bad.toml").write_text("module_id = 'b'")
    command = [sys.executable, "-m", "pulse_sessions", "wake", "run", "--module", "bad.toml", "--module", "m.json"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as watcher:
        try:
            for expected in ("question_template is missing", "gone is missing", "watching"):
                assert expected in watcher.stderr.readline()
            (home / "in" / "hw3.pdf").write_text("x")
            assert "(acted)" in watcher.stderr.readline()
        finally:
            watcher.kill()
    assert (home / "in" / "own.pdf").read_text() == f"See {home / 'in' / 'hw3.pdf'}\n"
    (report,) = json.loads(pulse("wake", "status", "--module", "m.json", "--json").stdout)["modules"]
    assert report["weights"]["file name has 'hw'"] > 0
    assert "Woke" in pulse("wake", "explain", "hw3").stdout
    assert pulse("wake", "feedback", "hw3", "not-useful").returncode == 0
    (report,) = json.loads(pulse("wake", "status", "--module", "m.json", "--json").stdout)["modules"]
    assert report["weights"]["file name has 'hw'"] < 0


def test_a_replayed_burst_wakes_within_the_cap(pulse):
    file = pulse("wake", "init", "m", "--watch", ".", "--extension", "pdf").stdout.strip()
    events = [{"source": "filesystem", "location": f"/{n}.pdf", "timestamp": 1e9 + n * 20} for n in range(80)]
    lines = "\n".join(["torn", *map(json.dumps, events)])
    result = json.loads(pulse("wake", "replay", "--module", file, "-", "--json", stdin=lines).stdout)
    assert (result["woke"], result["skipped"]) == (list(range(1, 51)), [0])


def test_a_name_is_never_code_or_an_option():
    assert fill_command(["agent", "{location}"], "", "--force") == ["agent", " --force"]
    with pytest.raises(ValueError, match="shell"):
        check_command(["sh", "-c", "{question}"])


def test_lstm_gradients_match_finite_differences():
    network, inputs = Network(3), np.random.default_rng(1).normal(size=(10, 16))
    for parameter, gradient in zip((network.gates, network.head), network.gradients(inputs, 1.0), strict=True):
        for index in np.ndindex(parameter.shape):
            losses = []
            for step in (1e-5, -2e-5):
                parameter[index] += step
                losses.append(np.logaddexp(0, -network.forward(inputs)[0]))
            parameter[index] += 1e-5
            assert gradient[index] == pytest.approx((losses[0] - losses[1]) / 2e-5, abs=1e-7)
