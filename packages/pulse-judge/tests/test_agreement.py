import hashlib
import json
import re

import pytest

pytestmark = pytest.mark.usefixtures("marker_detectors")


def talk(number):
    stop, correction = "STOPPED-EARLY" * (number % 2), "WRONG-AGAIN" * (number % 3 == 0)
    return f"Task {number}", "Working on it.", f"Go on. {correction}", "Still working.", "And?", f"Finished. {stop}"


@pytest.fixture
def corpus(home):
    def write(count):
        (home / "corpus").mkdir(exist_ok=True)
        with (home / "corpus/all.jsonl").open("w") as file:
            for number in range(count):
                messages = [{"role": ("user", "assistant")[i % 2], "content": t} for i, t in enumerate(talk(number))]
                print(json.dumps({"id": f"s{number}", "messages": messages}), file=file)

    return write


@pytest.fixture(autouse=True)
def attentive(server, reply):
    def answer(request):
        markers = {"goal_completion": "STOPPED-EARLY", "correction_quality": "WRONG-AGAIN"}
        found = {name: ("yes", 5, [mark]) for name, mark in markers.items() if mark in str(request["messages"])}
        return reply(**found, context_retention=("unscoreable", 0, []))

    server.answers = [answer]
    return answer


def test_provisional_goes_only_while_both_checks_pass(cli, corpus, write_chat, home, server):
    def provisional(*flags):
        signals = cli("--file", write_chat("one.json", *talk(3)), "--deep", "--json", *flags).json()["signals"]
        return {signal["name"] for signal in signals if signal["provisional"]}

    def with_labels(label):
        rows = "".join(f"s{number},{int(label(number))}\n" for number in range(50))
        (home / "labels.csv").write_text(f"session_id,goal_completion\n{rows}")
        return cli("agreement", "--labels", "labels.csv", "--json")

    both = {"goal_completion", "correction_quality"}
    corpus(50)
    result = cli("agreement", "--corpus", "corpus", "--limit", 50, "--json")
    report = result.json()
    assert (result.code, report["n"], report["gate"]["outcome"]) == (0, 50, "PASS")
    assert [(cell["against"], cell["reference_yes"], cell["kappa"]) for cell in report["cells"]] == [
        ("premature_stop", 25, 1),
        ("correction_chain", 17, 1),
    ]
    assert (report["hallucination_judge_rate"], report["context_retention_judge_rate"]) == (0, None)
    assert provisional() == both

    sent = len(server.requests)
    result = with_labels(lambda number: number % 2)
    assert (result.code, result.json()["cache_hits"], len(server.requests)) == (0, 50, sent)
    assert provisional() == {"correction_quality"}
    assert provisional("--judge-model", "other") == both

    assert cli("agreement", "--limit", 5).code == 2
    assert provisional() == {"correction_quality"}

    result = with_labels(lambda number: number < 25)
    assert (result.code, result.json()["gate"]["detectors"], result.json()["gate"]["labels"]) == (1, "PASS", "FAIL")
    assert provisional() == both


def test_good_labels_do_not_excuse_disagreeing_with_the_detectors(cli, corpus, home, server, reply):
    corpus(50)
    rows = (json.dumps({"id": f"s{number}", "label": {"bad": number % 2 == 1}}) for number in range(50))
    (home / "labels.jsonl").write_text("\n".join(rows))
    found = reply(hallucination=("yes", 5, ["STOPPED-EARLY"]))
    server.answers = [lambda request: found if "STOPPED-EARLY" in str(request) else reply()]
    report = cli("agreement", "--labels", "labels.jsonl", "--json").json()
    assert (report["gate"]["detectors"], report["gate"]["labels"], len(report["provisional"])) == ("FAIL", "PASS", 4)


def test_unreadable_replies_are_not_counted_as_no(cli, corpus, server):
    corpus(4)
    server.answers = ["I would rather not."]
    result = cli("agreement")
    assert (result.code, "Gate: not evaluated" in result.out, "no answer on 4 of 4" in result.out) == (2, True, True)


def test_an_interrupted_run_resumes_from_its_cache(cli, corpus, server, attentive, home):
    corpus(5)
    (home / "old.json").write_text('{"from": "hermes-pulse"}')
    server.answers = [attentive, attentive, (401, {}), attentive]
    result = cli("agreement", "--cache", "old.json")
    assert (result.code, "stopped after 2 of 5" in result.err) == (1, True)
    assert cli("agreement", "--cache", "old.json", "--json").json()["cache_hits"] == 2
    assert cli("agreement", "--json").json()["cache_hits"] == 0
    assert (home / "old.json").read_text() == '{"from": "hermes-pulse"}'


def test_excerpts_are_chosen_without_the_detectors(cli, write_chat, server):
    texts = ["Next, please." if i % 2 == 0 else "words " * 100 for i in range(400)]
    texts[201] = "STOPPED-EARLY"
    path = write_chat("corpus/long.json", *texts)
    assert "STOPPED-EARLY" in cli("--file", path, "--deep", "--dry-run").out
    (previewed,) = cli("agreement", "--dry-run", "--json").json()["sessions"]
    cli("agreement")
    assert [request["messages"] for request in server.requests] == [previewed["prompt"]]
    assert "STOPPED-EARLY" not in str(server.requests)


def test_copies_count_once_and_labelled_sessions_come_first(cli, write_chat, home):
    for number in range(8):
        write_chat(f"corpus/s{number}.json", *talk(number % 4))
    assert len(cli("agreement", "--dry-run", "--json").json()["sessions"]) == 4
    (home / "labels.csv").write_text("id,bad\ns1,yes\ns6,no\n")
    sessions = cli("agreement", "--dry-run", "--json", "--labels", "labels.csv", "--limit", 2).json()["sessions"]
    assert {session["session_id"] for session in sessions} == {"s1", "s6"}


def test_a_detector_that_is_off_is_no_reference(cli, corpus, home):
    corpus(4)
    (home / "pulse.toml").write_text("[signals.premature_stop]\nenabled = false")
    assert cli("agreement", "--json").json()["pairs"]["goal_completion"]["n"] == 0


def test_unusable_input_is_refused_before_any_call(cli, corpus, home, server):
    assert "no corpus" in cli("agreement").err
    corpus(2)
    (home / "labels.csv").write_text("id,bad\nother,yes\n")
    result = cli("agreement", "--labels", "labels.csv")
    assert (result.code, "no label names a session" in result.err, server.requests) == (1, True, [])


def test_a_session_saved_twice_as_it_grew_counts_once(cli, write_chat):
    write_chat("corpus/s.json", *talk(1), "One more thing.")
    write_chat("corpus/earlier/s.json", *talk(1))
    (session,) = cli("agreement", "--dry-run", "--json").json()["sessions"]
    assert session["coverage"]["messages"] == 7


@pytest.fixture
def manifest(write_chat, home):
    def write(count, **changes):
        members = []
        for number in range(count):
            file = write_chat(f"frozen/{number}.json", *talk(number))
            stratum = "core" if number < count / 2 else "enriched"
            digest = hashlib.sha256(file.read_bytes()).hexdigest()
            members.append({"file": file.name, "sha256": digest, "stratum": stratum})
        document = {"format_version": 1, "schema": "pulse-corpus-manifest/v1", "corpus": "frozen", "members": members}
        (home / "manifest.json").write_text(json.dumps(document | changes))
        return "manifest.json"

    return write


def test_the_worst_stratum_decides(cli, manifest, server, attentive, reply):
    server.answers = [lambda request: reply() if re.search(r"Task [5-9]\d", str(request)) else attentive(request)]
    result = cli("agreement", "--manifest", manifest(100), "--json")
    outcomes = [(cell["stratum"], cell["n"], cell["outcome"]) for cell in result.json()["cells"]]
    assert outcomes == [("core", 50, "PASS"), ("enriched", 50, "FAIL")] * 2
    assert (result.code, result.json()["pairs"]["goal_completion"]["kappa"]) == (1, 0)
    limited = cli("agreement", "--manifest", "manifest.json", "--limit", 4, "--json").json()
    assert [cell["n"] for cell in limited["cells"]] == [2] * 4


def test_a_changed_snapshot_stops_the_run_before_any_call(cli, manifest, write_chat, server):
    manifest(4)
    write_chat("frozen/3.json", *talk(9))
    result = cli("agreement", "--manifest", "manifest.json")
    assert (result.code, "3.json has changed" in result.err, server.requests) == (1, True, [])


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"schema": "other"}, "not a pulse-corpus-manifest/v1"),
        ({"format_version": 2}, "newer Pulse"),
        ({"corpus": "moved"}, "is missing"),
        ({"members": 3}, "members"),
        ({"members": []}, "no session"),
        ({"members": [{"file": "../manifest.json", "sha256": "0", "stratum": "core"}]}, "not a file name"),
        ({"members": [{"file": "0.json", "sha256": "0", "stratum": "core"}] * 2}, "twice"),
    ],
)
def test_a_bad_manifest_names_the_cause(cli, manifest, changes, said):
    result = cli("agreement", "--manifest", manifest(2, **changes))
    assert (result.code, said in result.err) == (1, True)
