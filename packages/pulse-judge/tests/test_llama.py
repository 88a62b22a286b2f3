"""The whole path against real llama.cpp. The model is tiny, so this tests the protocol and not its judgement."""

import re
import subprocess
import time
import urllib.request

import pytest

pytestmark = [pytest.mark.heavy, pytest.mark.timeout(900)]

TALK = ("Rename the flag.", "Done.", "It still has the old name.", "Renamed now.", "Run the tests.", "All tests pass.")


@pytest.fixture
def llama(program, home, monkeypatch):
    log = home / "llama.log"
    command = [program("llama-server"), "-m", program("smollm2.gguf"), "--host", "127.0.0.1", "--port", "0"]
    with log.open("w") as output:
        process = subprocess.Popen([*command, "-c", "4096", "-t", "1", "-np", "1"], stdout=output, stderr=output)
    try:
        while not (listening := re.search(r"listening on (http://127\.0\.0\.1:\d+)", log.read_text(errors="replace"))):
            assert process.poll() is None, log.read_text(errors="replace")
            time.sleep(0.1)
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{listening[1]}/health").close()
        monkeypatch.setenv("PULSE_JUDGE_BASE_URL", f"{listening[1]}/v1")
        monkeypatch.setenv("PULSE_JUDGE_MODEL", "smollm2")
        monkeypatch.setenv("PULSE_JUDGE_TIMEOUT_S", "600")
        yield
    finally:
        process.kill()
        process.wait()


def test_llama_cpp(llama, cli, write_chat, monkeypatch):
    path = write_chat("corpus/talk.json", *TALK)
    result = cli("--file", path, "--deep", "--recheck", "--json")
    assert result.code == 0, result.err
    deep = result.json()["deep"]
    assert (deep["status"], deep["input_tokens"] > 300, deep["output_tokens"] > 0) == ("ok", True, True)
    assert all(quote in " ".join(TALK) for verdict in deep["verdicts"] for quote in verdict["evidence"])
    assert cli("--file", path, "--deep", "--recheck", "--json").json()["deep"]["calls"] == 0

    result = cli("agreement", "--json")
    assert (result.code, result.json()["n"], result.json()["evidence_grounding"]["unreadable_replies"]) == (2, 1, 0)

    monkeypatch.setenv("PULSE_JUDGE_RESERVE_TOKENS", "5")
    cut = cli("--file", write_chat("more.json", *TALK, "Thanks."), "--deep", "--json")
    assert cut.json()["deep"]["status"] == "cut_off"

    result = cli("--file", write_chat("long.json", *TALK * 200), "--deep", "--judge-context", 32_000)
    assert (result.code, "cannot fit the prompt" in result.err) == (1, True)
