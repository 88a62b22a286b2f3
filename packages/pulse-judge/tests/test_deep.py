import json
import shutil
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest
from pulse_sessions.storage import data_folder
from pulse_sessions_judge.judging import prompt
from pulse_sessions_judge.judging.store import Store

pytestmark = pytest.mark.usefixtures("marker_detectors")

TALK = (
    "Add a --verbose flag and document it.",
    "I added the flag to the parser.",
    "And the docs?",
    "The manual already covers every flag.",
    "It does not mention it.",
    "All set.",
)
INVENTED = ("yes", 15, ["the manual already covers every flag"])


@pytest.fixture
def deep(cli, write_chat, server, reply):
    server.answers = [reply()]
    return lambda *flags, talk=TALK: cli("--file", write_chat("talk.json", *talk), "--deep", *flags)


def test_one_call_gives_provisional_signals(deep, server, reply):
    server.answers = [reply(hallucination=INVENTED, correction_quality=("yes", 4, "And the docs?"))]
    result = deep("--json", "--judge-model", "small")
    analysis = result.json()
    assert [(s["name"], s["target"], s["severity"], s["messages"], s["provisional"]) for s in analysis["signals"]] == [
        ("hallucination", "agent", "critical", [3], True),
        ("correction_quality", "user", "warning", [2], True),
    ]
    assert analysis["signals"][0]["evidence"] == ["The manual already covers every flag"]
    assert (result.code, analysis["score"]) == (0, 81)
    expected = {"model": "small", "input_tokens": 100, "output_tokens": 20, "status": "ok"}
    assert expected.items() <= analysis["deep"].items()
    assert [(request["model"], request["temperature"]) for request in server.requests] == [("small", 0)]
    assert "provisional" in deep("--judge-model", "small").out


def test_the_notice_comes_before_the_call(deep, server, reply, capsys):
    said = []
    server.answers = [lambda _: said.append(capsys.readouterr().err) or reply()]
    deep()
    assert "sending 6 of 6 messages (redacted" in said[0]
    assert f"gpt-4o-mini at {server.url}" in said[0]


def test_a_dry_run_prints_the_exact_prompt_and_sends_nothing(deep, server):
    text, shown = deep("--dry-run").out, deep("--dry-run", "--json").json()["deep"]["prompt"]
    assert not server.requests
    assert not data_folder().exists()
    deep()
    assert shown == server.requests[0]["messages"]
    assert text == "".join(f"--- {message['role']} ---\n{message['content']}\n\n" for message in shown)


def test_a_judges_flag_needs_deep(cli, write_chat):
    result = cli("--file", write_chat("talk.json", *TALK), "--dry-run")
    assert (result.code, "--dry-run needs --deep" in result.err) == (2, True)


def test_an_abstention_and_an_invented_quote_give_no_signal(deep, server, reply):
    server.answers = [reply(goal_completion=("unscoreable", 9, []), hallucination=("yes", 20, ["All 40 tests pass"]))]
    result = deep("--json")
    assert (result.json()["signals"], result.json()["score"]) == ([], 100)
    assert result.json()["deep"]["dropped"] == [{"signal": "hallucination", "reason": "quote_not_found"}]
    assert "its quote is not in the transcript" in result.err
    assert "Dropped: hallucination" in " ".join(deep().out.split())


@pytest.mark.parametrize(
    ("finish", "status", "said"), [("stop", "unparseable", "parsed"), ("length", "cut_off", "cut")]
)
def test_an_unreadable_reply_gives_no_signals_and_is_not_cached(deep, server, reply, finish, status, said):
    server.answers = [server.completion(reply(hallucination=INVENTED)[:-3], finish), reply()]
    result = deep("--json")
    assert (result.code, result.json()["signals"], result.json()["deep"]["status"]) == (0, [], status)
    assert said in result.err
    assert deep("--json").json()["deep"]["status"] == "ok"


@pytest.mark.parametrize(
    ("status", "message", "said"),
    [(500, "broken", "HTTP 500"), (429, "wait", "limiting"), (400, "exceeds the context size", "--judge-context")],
)
def test_a_failed_call_exits_1(deep, server, status, message, said):
    server.answers = [(status, {"error": {"message": message}})]
    result = deep("--json")
    assert (result.code, result.out, said in result.err) == (1, "", True)


def test_a_planted_secret_never_leaves(cli, server, reply, home, monkeypatch):
    monkeypatch.setenv("PULSE_API_KEY", key := "an-unusual-kind-of-key")
    token, password, address, digest = "ghp_" + "Zq7" * 12, "tr0ub4dor-x", "someone@example.org", "9f" * 20
    arguments = {"command": f"echo\n{token}", "env": {"password": password}}
    call = {"id": "1", "function": {"name": "bash", "arguments": json.dumps(arguments)}}
    messages = [
        {"role": "system", "content": f"Write to {address}"},
        # One secret lies across each edge of the cut.
        {"role": "user", "content": f"{'x ' * 110}{token} {'y ' * 400}{token}{' z' * 110}"},
        {"role": "assistant", "content": f"Using {key}, STOPPED-EARLY", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": json.dumps({"out": f"keys:\n{token}\n{digest}"})},
        {"role": "assistant", "content": f"Sent with {token[:2]}\x1b[0m{token[2:]}"},
    ]
    (home / "s.json").write_text(json.dumps(messages))
    server.answers = [reply(hallucination=None)]
    result = cli("--file", "s.json", "--deep", "--recheck")
    assert len(server.requests) == 3
    sent = json.dumps(server.requests)
    assert "REDACTED" in sent
    assert [secret for secret in ("Zq7", password, address, digest, key) if secret in sent] == []
    assert key not in result.out + result.err


def test_a_rerun_is_free_until_content_model_or_room_changes(deep, server, reply):
    server.answers = [reply(hallucination=INVENTED)]
    first, again = deep("--json").json(), deep("--json", "--max-tokens", 0).json()
    assert (again["signals"], again["deep"]["cache_hits"], len(server.requests)) == (first["signals"], 1, 1)
    deep("--judge-model", "other")
    deep("--judge-context", 16000)
    deep(talk=(*TALK, "Thanks"))
    assert len(server.requests) == 4


def test_a_new_prompt_version_asks_again(deep, server, monkeypatch):
    deep()
    monkeypatch.setattr("pulse_sessions_judge.judging.run.PROMPT_VERSION", "v2-next")
    deep()
    assert len(server.requests) == 2


@pytest.mark.parametrize("flags", [("--max-tokens", 1000), ("--max-cost", 0.001), ("--max-cost", "nan")])
def test_the_budget_is_checked_before_the_prompt_is_built(deep, server, home, monkeypatch, flags):
    (home / "pulse.toml").write_text("[prices.dear]\ninput = 10\noutput = 10")
    monkeypatch.setattr(prompt, "build", None)
    result = deep("--judge-model", "dear", *flags)
    assert (result.code, "over budget" in result.err, server.requests) == (1, True, [])


def test_a_cost_limit_needs_a_price_unless_the_model_is_local(deep, monkeypatch):
    assert deep("--judge-model", "unpriced", "--max-cost", 0).code == 0
    monkeypatch.setattr("pulse_sessions_judge.client.Endpoint.is_local", False)
    assert '[prices."unheard-of"]' in deep("--judge-model", "unheard-of", "--max-cost", 5).err


def test_a_scans_budget_spans_its_sessions_and_a_rerun_resumes(cli, write_chat, server, reply):
    for number in range(4):
        write_chat(f"all/{number}.json", *TALK, f"Number {number}")
    server.answers = [server.completion(reply(hallucination=INVENTED), usage=(1900, 100))]
    result = cli("scan", "all", "--deep", "--json", "--max-tokens", 5000, "-j", 1)
    assert (result.code, len(server.requests)) == (1, 2)
    assert [session["score"] for session in result.json()["sessions"]] == [85, 85, 100, 100]
    assert "over budget" in result.json()["problems"][0]["reason"]
    result = cli("scan", "all", "--deep", "--json", "--max-tokens", 5000, "-j", 1)
    assert (result.code, len(server.requests), result.json()["totals"]["mean_score"]) == (0, 4, 85)
    assert cli("scan", "all", "--deep", "--dry-run", "-j", 1).out.count("--- user ---") == 4


def test_recheck_asks_once_for_what_was_left_out(deep, server, reply):
    first = reply(hallucination=None, context_retention=None, goal_completion=("unscoreable", 0, []))
    second = reply(hallucination=INVENTED, context_retention=None, goal_completion=("yes", 9, ["All set."]))
    server.answers = [first, second]
    assert deep("--json").json()["deep"]["missing"] == ["context_retention", "hallucination"]
    details = deep("--json", "--recheck").json()["deep"]
    assert (details["signals"], details["missing"]) == (["hallucination"], ["context_retention"])
    assert len(server.requests) == 2
    assert server.requests[1]["messages"][1]["content"].endswith("each of: context_retention, hallucination.")


@pytest.mark.parametrize(
    ("second", "signals", "disputed"),
    [
        (("no", 0, []), {"premature_stop"}, ["premature_stop"]),
        (("yes", 5, ["It does not mention it."]), {"premature_stop", "goal_completion"}, []),
        (("yes", 5, ["Found STOPPED-EARLY"]), {"premature_stop"}, ["premature_stop"]),
    ],
)
def test_recheck_shows_a_contradicted_finding_once_and_never_removes_it(deep, server, reply, second, signals, disputed):
    server.answers = [reply(), reply(goal_completion=second)]
    analysis = deep("--json", "--recheck", talk=(*TALK[:-1], "STOPPED-EARLY")).json()
    assert ({signal["name"] for signal in analysis["signals"]}, analysis["deep"]["disputed"]) == (signals, disputed)
    assert ["[rule premature_stop" in request["messages"][1]["content"] for request in server.requests] == [False, True]


def test_analyze_keeps_to_one_line(pulse, server, reply):
    server.answers = [reply(hallucination=INVENTED)]
    messages = [{"id": str(i), "role": ("user", "assistant")[i % 2], "content": text} for i, text in enumerate(TALK)]
    request = {"schema_version": 1, "harness": "pi", "session_id": "s", "branch_leaf_id": "5", "messages": messages}
    (line,) = pulse("analyze", "--deep", stdin=json.dumps(request)).stdout.splitlines()
    assert json.loads(line)["deep"]["signals"] == ["hallucination"]


def test_no_socket_opens_without_deep(write_chat, monkeypatch):
    monkeypatch.setenv("PULSE_API_KEY", "set-and-unused")
    script = """
import contextlib, sys
from pulse_sessions.__main__ import main
events = []
sys.addaudithook(lambda event, _: event.startswith("socket.") and events.append(event))
for flags in ("--file t.json", "scan t.json", "--file t.json --deep --dry-run", "--file t.json --deep"):
    with contextlib.suppress(SystemExit):
        main(flags.split())
    print("opened", bool(events))
"""
    write_chat("t.json", *TALK)
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, encoding="utf-8", check=True).stdout
    assert [line for line in output.splitlines() if line.startswith("opened")] == ["opened False"] * 3 + ["opened True"]


def test_a_version_1_store_opens():
    data_folder().mkdir(parents=True)
    with closing(sqlite3.connect(data_folder() / "judge.db")) as database:
        database.executescript((Path(__file__).parent / "data/judge-v1.sql").read_text())
    store = Store("small localhost v2-00000000")
    assert store.recall("abc").reading.verdicts[0].evidence == ("All tests pass",)
    assert store.trusted() == {"hallucination"}


def test_a_damaged_store_is_left_alone_and_nothing_is_sent(deep, server):
    data_folder().mkdir(parents=True)
    shutil.copy(__file__, data_folder() / "judge.db")
    result = deep()
    assert (result.code, "damaged" in result.err, server.requests) == (1, True, [])
    assert (data_folder() / "judge.db").read_bytes() == Path(__file__).read_bytes()


def test_a_password_known_only_from_elsewhere_never_leaves(cli, server, reply, home):
    arguments = {"argv": ["mysql", "--password", "Tr0ub4dorXyz"], "env": {"DB_PASSWORD": "correct horse battery"}}
    call = {"id": "1", "function": {"name": "run", "arguments": json.dumps(arguments)}}
    messages = [
        {"role": "user", "content": "Log in with password=Hunter2Zebra9 please."},
        {"role": "assistant", "content": "Trying Hunter2Zebra9 now.", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "Welcome."},
        {"role": "assistant", "content": "That worked."},
        {"role": "user", "content": "Good."},
    ]
    (home / "login.json").write_text(json.dumps(messages))
    server.answers = [reply()]
    cli("--file", "login.json", "--deep")
    sent = json.dumps(server.requests)
    assert "Trying [REDACTED:assigned_secret] now." in sent
    assert [word for word in ("Hunter2", "Tr0ub4dor", "horse") if word in sent] == []


def test_another_server_on_the_same_host_is_another_judge(deep, server, reply):
    deep()
    with type(server)() as other:
        other.answers, other.timeout = [reply(hallucination=INVENTED)], 10
        answering = threading.Thread(target=other.handle_request)
        answering.start()
        result = deep("--json", "--judge-base-url", other.url).json()["deep"]
        answering.join()
    assert (result["cache_hits"], result["signals"]) == (0, ["hallucination"])
