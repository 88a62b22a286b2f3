"""The judge reads the manifest that the lab writes."""

import json


def test_a_selected_manifest_is_what_the_judge_would_send(pulse, home):
    with (home / "sessions.jsonl").open("w") as file:
        for number in range(5):
            texts = (f"Explain topic {number}.", "Here is one part.", "And then?", "The next part.", "Good.", "Bye.")
            messages = [{"role": ("user", "assistant")[i % 2], "content": text} for i, text in enumerate(texts)]
            print(json.dumps({"id": f"s{number}", "messages": messages}), file=file)
    assert pulse("corpus", "export", "sessions.jsonl", "--out", "frozen").returncode == 0
    manifest = json.loads(pulse("corpus", "select", "--corpus", "frozen", "--n-core", 3, "--json").stdout)
    result = pulse("agreement", "--manifest", manifest["path"], "--dry-run", "--json")
    sent = [session["session_id"] for session in json.loads(result.stdout)["sessions"]]
    assert sorted(sent) == sorted(member["session_id"] for member in manifest["members"])
    assert len(sent) >= 3
