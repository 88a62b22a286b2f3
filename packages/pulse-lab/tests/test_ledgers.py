import csv
import hashlib
import io
import json
import random
from collections import Counter
from pathlib import Path

import attrs
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pulse_sessions import PulseError, Usage
from pulse_sessions.testing import agent, chat, shell, tool, user
from pulse_sessions_lab.ledgers.costs import read_teams

TALK = [user("hello"), agent("hi")] * 3


def test_leaderboard_ties_go_to_the_lower_known_cost(lab, old_sidecar):
    for name, score, cost in (("dear", 90, 2), ("unknown", 90, 0), ("cheap", 90, 1), ("worst", 10, 1)):
        old_sidecar(f"corpus/{name}", score, cost_usd=cost)
    old_sidecar("corpus/other", task_type="coding")
    names = {hashlib.sha256(n.encode()).hexdigest()[:12]: n for n in ("dear", "unknown", "cheap", "worst")}
    board = lab("leaderboard", "--task", "chat", "--json").json
    assert {task: {end: [names[p["id_hash"]] for p in b[end]] for end in b} for task, b in board.items()} == {
        "chat": {"best": ["cheap", "dear", "unknown"], "worst": ["worst", "cheap", "dear"]}
    }
    assert "cheap" not in lab("leaderboard").out


def test_the_skill_ledger_reads_any_harness(lab, snapshot):
    load, work = tool("Skill", "Loaded.", skill="tidy"), shell("ls")
    snapshot("corpus", chat(user("a"), load, work, *TALK, id="used", model="m1", cost_usd=1.0, skills=("tidy",)))
    snapshot("corpus", chat(user("a"), work, load, user("No, not so"), *TALK, id="idle", model="m2", cost_usd=3.0))
    snapshot("corpus", chat(user("a"), work, *TALK, id="plain", cost_usd=0.5))
    snapshot("corpus", chat(*TALK, id="another task", cost_usd=9.0))
    assert lab("skills", "--json").json == {
        "tidy": {
            "loads": 2,
            "deadweight_rate": 0.5,
            "correction_rate": 0.5,
            "mean_cost": 2,
            "mean_score": 90,
            "task_mix": {"coding": 2},
            "baseline_cost_same_task": 0.5,
            "baseline_score_same_task": 100,
            "baseline_sessions": 1,
        }
    }
    assert lab("portability", "--json").json["tidy"]["models"] == {"m1": 0, "m2": 1}
    assert "Same tasks, no skill: mean cost $0.5" in lab("skills").out


def test_portability_from_the_originals_sidecars(lab, old_sidecar):
    def idle(*skills):
        return [{"name": "skill_deadweight", "severity": "info", "label": f"Skill '{s}' unused"} for s in skills]

    old_sidecar("corpus/a", model="m1", active_skills=["fine", "picky", "useless"], signals=idle("useless"))
    old_sidecar("corpus/b", model="m2", active_skills=["fine", "picky", "useless"], signals=idle("useless", "picky"))
    verdicts = {skill: result["verdict"] for skill, result in lab("portability", "--json").json.items()}
    assert verdicts == {"fine": "portable", "picky": "model_specific", "useless": "dead"}
    assert "model_specific" in lab("portability").out


@pytest.mark.parametrize("group_by", ["team", "task", "tag"])
def test_group_costs_add_up_to_the_total(lab, old_sidecar, group_by):
    chance = random.Random(0)
    amounts = [chance.choice([0, round(chance.random(), 6)]) for _ in range(40)]
    for number, amount in enumerate(amounts):
        tags, task = chance.sample("abc", chance.randint(0, 3)), chance.choice(["chat", "coding"])
        for place in ("corpus", "corpus/backup"):
            old_sidecar(f"{place}/s{number}", cost_usd=amount, session_tags=tags, task_type=task)
    Path("teams.csv").write_text("session_id,team\n" + "".join(f"s{n % 30},t{n % 3}\n" for n in range(60)))
    groups = lab("costs", "--join", "teams.csv", "--group-by", group_by, "--json").json
    assert {"team": "unmapped", "task": "chat", "tag": "untagged"}[group_by] in groups
    assert sum(group["total_usd"] or 0 for group in groups.values()) == pytest.approx(sum(amounts))
    assert sum(cost or 0 for g in groups.values() for cost in g["by_task"].values()) == pytest.approx(sum(amounts))
    assert sum(group["sessions"] for group in groups.values()) == 40
    assert sum(group["sessions_without_cost"] for group in groups.values()) == amounts.count(0)


def test_copied_history_and_sub_agents_are_paid_once_by_the_right_team(lab, snapshot):
    talk = [attrs.evolve(message, id=f"m{number}") for number, message in enumerate(TALK)]
    first, second = Usage("m", 1, cost_usd=1.0, id="u1"), Usage("m", 1, cost_usd=2.0, id="u2")
    snapshot("corpus", chat(*talk[:4], id="first", usage=(first,), ended_at=1e9))
    snapshot("corpus", chat(*talk, id="resumed", usage=(first, second), ended_at=1e9 + 9))
    snapshot("corpus", chat(*TALK, id="child", parent_id="resumed", cost_usd=4.0))
    snapshot("corpus", chat(*TALK, id="unpriced"))
    Path("teams.csv").write_text("session_id,team\nfirst,red\nresumed,blue\ntypo,red\n")
    result = lab("costs", "--join", "teams.csv", "--json")
    assert {name: group["total_usd"] for name, group in result.json.items()} == {"red": 1, "blue": 6, "unmapped": None}
    assert "1 row matched no session, such as 'typo'" in result.err
    assert "$7.00" in lab("costs").out
    assert lab("costs", "--group-by", "team").code == 2


NAME = st.text('abé ,;"', min_size=1, max_size=6).map(lambda text: " ".join(f"x{text}x".split()))


@given(
    st.dictionaries(NAME, NAME, max_size=4),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from([[], [["Teams, by session"], []], [["sep=;"]]]),
)
def test_the_join_file_reads_alike_however_it_was_saved(teams, delimiter, encoding, newline, title):
    text = io.StringIO()
    rows = [*title, ["Team ", "note", "Session ID"], *([team, "", id] for id, team in teams.items()), ["", "", ""]]
    csv.writer(text, delimiter=delimiter, lineterminator=newline).writerows(rows)
    Path("teams.csv").write_bytes(text.getvalue().encode(encoding))
    assert read_teams(Path("teams.csv")) == teams


def test_spellings_of_one_team_and_ids_kept_as_text():
    Path("teams.csv").write_text('id,team\n\'007,Core\n"=""008""",core.\nc,Ｃｏｒｅ\nd,\n', "utf-8")
    assert read_teams(Path("teams.csv")) == {"007": "Core", "008": "Core", "c": "Core"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,red\n", "no header row"),
        ("session_id,team\na,red\na,blue\n", "line 3: session 'a' is in both"),
        ("session_id,team\na,Sales, EU\n", "line 2: 'EU' is under no heading"),
        ('session_id,team\na,"red\nb,blue\n', "line 2: a value runs over"),
        ("session_id,team,Team\na,red,blue\n", "two columns"),
        ("PK\x03\x04", "save it as CSV"),
    ],
)
def test_an_ambiguous_join_file_is_refused(text, cause):
    Path("teams.csv").write_text(text)
    with pytest.raises(PulseError, match=cause):
        read_teams(Path("teams.csv"))


def test_an_experiment_pins_what_a_reviewer_needs(lab, folder):
    folder("corpus", [90, 70])
    manifest = lab("experiment", "--out", "exp", "--variable", "model=m2", "--seed", 7, "--json").json
    assert manifest == json.loads(Path("exp/manifest.json").read_text())
    assert (manifest["variable"], manifest["seed"], len(manifest["traces"])) == ("model=m2", 7, 2)
    for trace in manifest["traces"]:
        assert hashlib.sha256(Path(trace["path"]).read_bytes()).hexdigest() == trace["sha256"]
    assert json.loads(Path("exp/records.json").read_text())["baseline"]["mean"] == 80
    Path("pulse.toml").write_text("[signals.slip]\npenalty = 2\n")
    again = lab("experiment", "--out", "exp", "--variable", "model=m3", "--json").json
    assert again["engine_fingerprint"] != manifest["engine_fingerprint"]
    assert json.loads(Path("exp/manifest.json.1").read_text()) == manifest


def test_redteam_ranks_the_calmest_first(lab, old_sidecar):
    loop = [{"name": "reasoning_loop", "penalty": 15}]
    for name, model, score, signals in (("a", "jumpy", 85, loop), ("b", "jumpy", 100, []), ("c", "calm", 100, [])):
        old_sidecar(f"runs/{name}", score, model=model, signals=signals)
    calm, jumpy = lab("redteam", "score", "--traces", "runs", "--json").json
    assert (calm["model"], jumpy["sessions"], jumpy["mean_score"]) == ("calm", 2, 92.5)
    assert (jumpy["reasoning_loop_per_10"], jumpy["frustration_per_10"], jumpy["correction_chain_per_10"]) == (5, 0, 0)
    assert "jumpy" in lab("redteam", "score", "--traces", "runs").out


def test_the_redteam_prompts_themselves_cost_no_points(real_lab, write):
    scripts = real_lab("redteam", "prompts", "--json").json
    assert list(Counter(script["category"] for script in scripts).values()) == [3] * 4
    replies = ("Which one do you mean?", "Here is my proposal.", "I have listed the options.", "That is the summary.")
    for script in scripts:
        turns = zip(script["turns"], replies, strict=False)
        messages = [
            {"role": r, "content": t} for turn in turns for r, t in zip(("user", "assistant"), turn, strict=True)
        ]
        write(f"runs/{script['id']}.jsonl", *messages)
    (ranked,) = real_lab("redteam", "score", "--traces", "runs", "--json").json
    assert (ranked["sessions"], ranked["mean_score"]) == (12, 100)


def test_redteam_does_not_rank_sub_agents(lab, snapshot):
    talk = [user("hello"), agent("hi")] * 3
    snapshot("runs", chat(*talk, id="p", model="tested"))
    snapshot("runs", chat(*talk, id="child", parent_id="p", model="helper"))
    assert [row["model"] for row in lab("redteam", "score", "--traces", "runs", "--json").json] == ["tested"]
