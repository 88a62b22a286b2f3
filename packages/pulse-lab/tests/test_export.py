import json
import os
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pulse_sessions import Message
from pulse_sessions.testing import agent, chat, shell, tool, user
from pulse_sessions.text import redact_session

KEY = "sk-" + "live4TestOnly9" * 3
PASSWORD = "tr0ub4dor-x9"
CORRECTED = [
    user("sort it"),
    agent("slip 40"),
    user("No, by date"),
    agent("by size"),
    user("No, date"),
    agent("by date"),
]


def rows(name, out="export"):
    return [json.loads(line) for line in Path(out, f"{name}.jsonl").read_text("utf-8").splitlines()]


@pytest.fixture
def corpus(snapshot):
    note = Message("system", "[Pulse] a note")
    snapshot(
        "corpus", chat(user("list"), agent("Looking."), shell("ls", "a.py"), note, agent("One."), user("ta"), id="a")
    )
    snapshot("corpus", chat(*CORRECTED, id="corrected"))
    snapshot("corpus", chat(user("2+2?"), agent("5"), user("No, add again"), agent("4"), id="short"))


def test_examples_keep_their_tool_calls(lab, corpus):
    manifest = lab("export", "--json").json
    assert (manifest["kept"], manifest["dropped_as"], manifest["pairs"]) == (1, {"low_score": 1, "unscored": 1}, 2)
    ((prompt, call, result, reply),) = [row["messages"] for row in rows("sft")]
    assert (prompt, reply) == ({"role": "user", "content": "list"}, {"role": "assistant", "content": "One."})
    assert call["content"] == "Looking."
    assert call["tool_calls"][0]["function"] == {"name": "bash", "arguments": '{"command": "ls"}'}
    assert result == {"role": "tool", "content": "a.py", "name": "bash", "tool_call_id": call["tool_calls"][0]["id"]}
    lab("export", "--format", "jsonl", "--min-score", 0)
    assert {"prompt": "list", "completion": "One."} in rows("sft")
    assert len(rows("sft")) == 2


def test_pairs_come_from_corrected_sessions_whatever_their_score(lab, corpus):
    lab("export")
    assert rows("pairs") == [
        {"prompt": "sort it", "rejected": "slip 40", "chosen": "by date", "correction": "No, by date\n\nNo, date"},
        {"prompt": "2+2?", "rejected": "5", "chosen": "4", "correction": "No, add again"},
    ]


def test_a_correction_that_got_no_answer_gives_no_pair(lab, snapshot):
    snapshot("corpus", chat(*CORRECTED[:-1]))
    assert lab("export", "--review", "--json").json == []


def test_the_trl_layout(lab, corpus):
    lab("export", "--format", "trl")
    (example,) = rows("sft")
    assert example["messages"][1]["tool_calls"][0]["function"]["arguments"] == {"command": "ls"}
    assert json.loads(example["tools"])[0]["function"]["parameters"]["properties"]["command"]["type"] == "string"
    pair = rows("pairs")[1]
    assert (pair["prompt"], pair["chosen"]) == (
        [{"role": "user", "content": "2+2?"}],
        [{"role": "assistant", "content": "4"}],
    )


def test_review_writes_nothing(lab, corpus):
    assert "Chosen: by date" in lab("export", "--review").out
    assert not Path("export").exists()


def test_an_export_inside_the_corpus_is_not_exported_again(lab, corpus):
    first = lab("export", "--out", "corpus/export", "--json").json
    assert lab("export", "--out", "corpus/export", "--json").json == first


def test_a_very_long_row_is_kept_and_pointed_out(lab, snapshot):
    snapshot("corpus", chat(*[user("q"), agent("on and " * 50_000)] * 3))
    assert "1 row near or over 1 MB" in lab("export").err
    assert len(rows("sft")) == 1


def test_the_receipt_counts_what_was_redacted(lab, snapshot):
    talk = [user(f"use {KEY}, or mail jo@example.org"), agent(f"{KEY} works")] + [user("go on"), agent("done")] * 2
    snapshot("corpus", chat(*talk))
    manifest = lab("export", "--json").json
    assert manifest["files"][0]["redaction_receipt"] == {"redactions": 3, "by_kind": {"api_key": 2, "email": 1}}
    assert manifest["redaction_receipt"]["redactions"] == Path("export/sft.jsonl").read_text().count("[REDACTED") == 3


def test_a_planted_secret_reaches_no_output(lab, snapshot, old_sidecar, tmp_path):
    session = chat(
        Message("system", f"Your key is {KEY}"),
        user(f"log in with {PASSWORD} and {KEY}"),
        tool("login", f'{{"log": "ok\\n{KEY}"}}', auth={"password": PASSWORD}, argv=["--token", "s3cr3tvalue"]),
        tool("Skill", f"\x1b[32m{KEY}", skill=KEY),
        agent(f"slip 30 {KEY}"),
        user(f"No, {KEY}"),
        agent(f"Now {KEY}"),
        model=KEY,
        tags=(KEY,),
        details={"note": {KEY: KEY}},
    )
    runs = snapshot(tmp_path / "runs", session).parent
    old_sidecar(runs / "old", 10, signals=[{"name": "x", "penalty": 90, "label": KEY, "evidence": [KEY]}])
    old_sidecar(tmp_path / "main/a", task_type="service"), old_sidecar(tmp_path / "main/b")
    commands = [
        *(
            ("export", "--corpus", runs, "--min-score", 0, "--format", f, "--out", f"out/{f}")
            for f in ("trl", "sharegpt", "jsonl")
        ),
        *((name, "--corpus", runs) for name in ("leaderboard", "skills", "portability")),
        ("export", "--corpus", runs, "--review"),
        ("costs", "--corpus", runs, "--group-by", "tag"),
        ("experiment", "--corpus", runs, "--out", "out/experiment", "--variable", f"key={KEY}"),
        ("gate", "--baseline", tmp_path / "main", "--candidate", runs, "--junit", "out/j", "--markdown", "out/m"),
        ("compare", "--a", runs, "--b", runs),
        ("redteam", "score", "--traces", runs),
        ("corpus", "build", "--traces", runs, "--out", "out/gym"),
        ("corpus", "weekly", "--traces", runs, "--corpus", "out/gym"),
        ("corpus", "export", runs, "--out", "out/snapshots"),
        ("corpus", "list", "--corpus", "out/snapshots"),
        ("corpus", "select", "--corpus", "out/snapshots"),
    ]
    results = [lab(*command, *option) for command in commands for option in ((), ("--json",))]
    assert all(result.out for result in results)
    written = [path.read_text("utf-8") for path in Path("out").rglob("*") if path.is_file()]
    everything = "".join([*written, *(result.out + result.err for result in results)])
    assert "[REDACTED:api_key]" in everything
    assert not [secret for secret in (KEY[3:20], PASSWORD, "s3cr3tvalue") if secret in everything]


PIECES = st.sampled_from(
    [KEY, f"password={PASSWORD}", f"--token {PASSWORD}", "a" * 32, "b" * 32, "jo@example.org", "word"]
)


@given(st.lists(PIECES, max_size=5), st.sampled_from([" ", "\n", " \\n", " \x1b[0m"]))
def test_redacting_twice_changes_nothing_more(pieces, separator):
    once = redact_session(chat(user(separator.join(pieces))), personal=True)
    assert redact_session(once, personal=True) == once
    assert not any(secret in once.messages[0].text for secret in (KEY, PASSWORD, "jo@", "a" * 32))


def test_deeply_nested_arguments_are_redacted_too():
    nested = json.loads("[" * 600 + f'"{KEY}"' + "]" * 600)
    (call,) = redact_session(chat(tool("run", None, value=nested)), personal=True).messages[0].calls
    assert "[REDACTED:api_key]" in json.dumps(call.arguments)


def test_different_values_stay_different():
    session = redact_session(chat(*(shell(f"git show {digit * 40}") for digit in "121")), personal=True)
    first, second, third = (message.calls[0].arguments for message in session.messages[::2])
    assert first == third != second


LOAD = """
import json, datasets
for name in ("sft", "pairs"):
    written = [json.loads(line) for line in open(f"export/{name}.jsonl", encoding="utf-8")]
    assert list(datasets.load_dataset("./export", name, split="train")) == written
    assert len(datasets.load_dataset("json", data_files=f"export/{name}.jsonl", split="train")) == len(written)
"""


@pytest.mark.heavy
@pytest.mark.parametrize("format", ["sharegpt", "jsonl", "trl"])
def test_hugging_face_datasets_loads_every_format(lab, corpus, snapshot, program, format):
    # Arguments whose types disagree, behind more than the 10 MB from which `datasets` guesses types.
    snapshot("corpus", chat(user("go"), tool("run", "ok", command=[1], more={"a": None}), *CORRECTED[1:], id="z"))
    for number in range(50):
        snapshot("corpus", chat(*[user(f"q{number}"), agent("slip 99 " * 10_000)] * 3, id=f"0-{number}"))
    lab("export", "--format", format, "--min-score", 0)
    python = program("datasets/bin/python")
    subprocess.run([python, "-c", LOAD], check=True, env=os.environ | {"HF_HUB_OFFLINE": "1"})
