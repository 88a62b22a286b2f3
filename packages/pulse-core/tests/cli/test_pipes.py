import json
import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs /dev/stdin and /dev/stdout")


def test_a_piped_transcript_is_read_whole(pulse, write_lines, conversation):
    path = write_lines("long.jsonl", conversation(reply="word " * 4000) * 10)
    piped = pulse("--file", "/dev/stdin", "--json", stdin=path.read_text())
    assert (piped.stderr, json.loads(piped.stdout)["metrics"]["total_turns"]) == ("", 50)


def test_a_sink_on_stdout_appends_to_a_redirected_file(home, write_lines, conversation):
    write_lines("a.jsonl", conversation())
    log = write_lines("log", [{"session_id": "earlier"}])
    with log.open("a") as output:
        command = [sys.executable, "-m", "pulse_sessions", "scan", "a.jsonl", "--sink", "jsonl=/dev/stdout"]
        subprocess.run(command, stdout=output, check=True)
    assert [json.loads(line)["session_id"] for line in log.read_text().splitlines()] == ["earlier", "a"]
