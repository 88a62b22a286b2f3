import json
import os

import pytest

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs /dev/stdin and /dev/stdout")


def test_a_piped_transcript_is_read_whole(pulse, write_lines, conversation):
    path = write_lines("long.jsonl", conversation(reply="word " * 4000) * 10)
    piped = pulse("--file", "/dev/stdin", "--json", stdin=path.read_text())
    assert (piped.stderr, json.loads(piped.stdout)["metrics"]["total_turns"]) == ("", 50)
