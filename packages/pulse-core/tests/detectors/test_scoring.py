"""What holds across detectors: caps, single charging, the turning point, settings and odd input."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pulse_sessions import Engine, PulseError, Settings
from pulse_sessions._cli.card import card_text
from pulse_sessions.testing import agent, chat, edit, read, shell, tool, user
from pulse_sessions.text import edges
from pulse_sessions_signals.language import lexicon
from pulse_sessions_signals.language.words import Words

ASK, DONE = user("Fix the date in a.py."), agent("Done.")


def corrected(*prompts):
    return chat(ASK, *[part for prompt in prompts for part in (edit("a.py", prompt, "x"), DONE, user(prompt))], DONE)


def test_turns_in_a_chain_are_listed_but_charged_once(engine):
    analysis = engine.analyse(corrected("No, that's wrong.", "Still wrong."))
    assert {(s.name, s.messages, s.penalty) for s in analysis.signals} == {
        ("correction_chain", (4, 8), 24),
        ("user_correction", (4,), 0),
        ("reported_failure", (8,), 0),
    }
    assert analysis.turning_point == 1


def test_a_penalty_is_graded_and_capped(engine):
    scores = [engine.analyse(chat(ASK, *[shell("make", "no", exit_code=1)] * n, DONE)).score for n in (3, 5, 50, 500)]
    assert scores[0] > scores[1] > scores[2] == scores[3]


def test_length_alone_costs_nothing(engine):
    work = [step for n in range(300) for step in (read(f"{n}.py"), edit(f"{n}.py", "a", "b"), shell("pytest", "ok"))]
    assert engine.analyse(chat(ASK, *work, DONE)).score == 100


def test_damage_is_the_turning_point_even_after_a_warning(engine):
    session = chat(ASK, *[shell("git push", "! [rejected] (fetch first)", exit_code=1)] * 3, shell("git push -f"), DONE)
    assert engine.analyse(session).turning_point == 7


def test_own_phrases_are_literal_and_change_the_fingerprint(engine, registry):
    own = Engine(registry, Settings({"phrases": {"correction": ["Dat klopt niet!", "a.*"]}}))
    assert own.fingerprint != engine.fingerprint
    for prompt, expected in (("Hé, dat klopt niet.", True), ("abc", False)):
        assert any(s.name == "user_correction" for s in own.analyse(corrected(prompt)).signals) == expected


@pytest.mark.parametrize("table", [{"corection": ["x"]}, {"correction": "x"}])
def test_bad_phrases_are_refused_at_once(registry, table):
    with pytest.raises(PulseError, match="phrases"):
        Engine(registry, Settings({"phrases": table}))


def test_a_custom_tool_can_be_mapped_to_a_kind(engine, registry):
    session = chat(ASK, tool("box", "ok", command="dropdb production"), read("a.py"), DONE)
    assert engine.analyse(session).score == 100
    assert Engine(registry, Settings({"tools": {"box": "shell"}})).analyse(session).score < 70


@pytest.mark.parametrize("language", lexicon.LANGUAGES)
def test_every_phrase_can_match(language):
    for name in lexicon._sections(language).keys() - {"marks"}:
        assert name in lexicon.list_names()
        for needle in lexicon._needles(language, name):
            assert needle.strip(" .") in Words(needle.replace(" . ", ", ")).text, (name, needle)


@given(st.lists(st.text("abc-_/=", min_size=1, max_size=30), max_size=30), st.sampled_from([" ", "\n", ". "]))
def test_clipping_never_splits_a_token(tokens, space):
    assert set(edges(space.join(tokens), 40).replace(".", "").split()) <= set(tokens)


TEXT = st.text(max_size=30) | st.sampled_from(
    ["no, that's wrong", "All tests pass.", "rm -rf x", "pytest", "git", "```"]
)
VALUE = st.recursive(TEXT | st.none() | st.integers(), lambda v: st.lists(v) | st.dictionaries(TEXT, v), max_leaves=4)
ARGUMENTS = st.dictionaries(st.sampled_from(["command", "path", "edits", "content", "query", "id", "input"]), VALUE)
NAME = st.sampled_from(["bash", "edit", "read", "web_search", "book", "finish", "apply_patch"])
CALL = st.builds(lambda n, r, f, a: tool(n, r, failed=f, **a), NAME, st.none() | TEXT, st.booleans(), ARGUMENTS)


@given(st.lists(TEXT.map(user) | TEXT.map(agent) | CALL, min_size=5, max_size=14))
def test_no_session_breaks_a_detector(engine, parts):
    session = chat(*parts)
    analysis = engine.analyse(session)
    assert not analysis.engine.failed
    assert all(0 <= at < len(session.messages) for signal in analysis.signals for at in signal.messages)


def test_show_marks_the_turning_point_and_redacts(pulse, write_lines):
    token = "ghp_" + "Fk7Q2mZx9Lw4Tn8Vb3Rc6Yd1Hs5Jp0Qw8Er2"
    texts = ["Hi", "Hello.", "Is a token set?", f"Yes: {token}\x1b[2J", "Oh", "Anything else?"]
    path = write_lines("s.jsonl", [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(texts)])
    shown = pulse("show", "-f", path, "-C", 1).stdout
    assert "▶ 3 agent  turning point" in shown
    assert "secret_exposure" in shown
    assert not any(text in shown for text in (token, "\x1b", "Hello"))
    messages = json.loads(pulse("show", 0, "-f", path, "--json").stdout)["messages"]
    assert [len(message["signals"]) for message in messages] == [0, 0, 0, 1]
    beyond = pulse("show", 6, "-f", path)
    assert (beyond.returncode, "0 to 5" in beyond.stderr) == (1, True)


def test_the_card_quotes_a_chain_once(engine):
    card = card_text(engine.analyse(corrected("No, that's wrong.", "Still wrong.")))
    assert card.count("Still wrong.") == 1
