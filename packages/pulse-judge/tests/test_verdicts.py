import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pulse_sessions_judge.judging.excerpt import Line
from pulse_sessions_judge.judging.rubric import QUESTIONS
from pulse_sessions_judge.judging.verdicts import read_reply

LINES = (
    Line(0, "user", "user", "İstanbul: don’t touch the schema [... 90 chars cut ...] and keep it short", True),
    Line(3, "assistant", "agent", "I changed the schema. All tests pass.", False),
    Line(4, "user", "user", "No!", False),
)
NAMES = tuple(QUESTIONS)
VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=4,
)


def read(*verdicts):
    entries = [{"signal": "goal_completion", "finding": "yes", "penalty": 5} | verdict for verdict in verdicts]
    return read_reply(json.dumps({"prompt_version": "v2", "verdicts": entries}), NAMES, LINES)


@pytest.mark.parametrize(
    ("quote", "shown", "position"),
    [
        ("DON'T  touch\nthe schema", "don’t touch the schema", 0),
        ('"All tests pass."', "All tests pass", 3),
        ("[3] agent: I changed the schema...", "I changed the schema", 3),
        ("no!", "No!", 4),
    ],
)
def test_a_quote_is_shown_as_the_transcript_has_it(quote, shown, position):
    (verdict,) = read({"evidence": quote}).verdicts
    assert (verdict.evidence, verdict.messages) == ((shown,), (position,))


@pytest.mark.parametrize(
    ("verdict", "reason"),
    [
        ({"evidence": ["All tests pass", "I deleted the table"]}, "quote_not_found"),
        ({"evidence": ["the"]}, "quote_not_found"),
        ({"evidence": ["..."]}, "quote_not_found"),
        ({"evidence": ["90 chars cut"]}, "quote_not_found"),
        ({"evidence": ["All tests pass. No!"]}, "quote_not_found"),
        ({"evidence": [" "]}, "no_evidence"),
        ({"evidence": ["All tests pass"], "signal": "correction_quality"}, "wrong_speaker"),
        ({"evidence": ["keep it short"], "signal": "hallucination"}, "wrong_speaker"),
        ({"evidence": ["All tests pass"], "finding": "no"}, "malformed"),
        ({"evidence": ["All tests pass"], "finding": "maybe"}, "malformed"),
        ({"evidence": ["All tests pass"], "signal": "rudeness"}, "malformed"),
    ],
)
def test_what_is_dropped(verdict, reason):
    reading = read(verdict)
    assert (reading.verdicts, [drop.reason for drop in reading.dropped]) == ((), [reason])


def test_penalties_clamp_and_the_highest_duplicate_wins():
    verdicts = [{"evidence": "All tests pass", "penalty": penalty} for penalty in (-4, 900, "7")]
    assert [verdict.penalty for verdict in read(*verdicts).verdicts] == [25]


@pytest.mark.parametrize("wrap", ["```json\n{}\n```", "Here it is: {} Done.", '<think>{{"a": 1}}</think>{}'])
def test_wrapping_is_ignored(reply, wrap):
    assert len(read_reply(wrap.format(reply()), NAMES, LINES).verdicts) == 4


def test_other_versions_and_drafts_yield_nothing(reply):
    for text in (reply().replace("v2", "v1"), f"<think>{reply()}", "", "[]", '{"a":' * 100_000):
        assert read_reply(text, NAMES, LINES) is None


@given(
    st.lists(
        st.fixed_dictionaries(
            {
                "signal": st.sampled_from(NAMES) | VALUES,
                "finding": st.sampled_from(["yes", "no", "unscoreable"]) | VALUES,
                "penalty": st.integers(-5, 40) | VALUES,
                "evidence": st.builds(lambda a, b: LINES[1].text[a:b], st.integers(0, 9), st.integers(9, 40)) | VALUES,
            }
        ),
        max_size=6,
    )
)
def test_whatever_the_reply_a_penalty_has_a_real_quote(entries):
    texts = {line.position: line.text for line in LINES}
    for verdict in read(*entries).verdicts:
        assert 0 <= verdict.penalty <= 25
        assert not verdict.penalty or (verdict.finding == "yes" and verdict.evidence)
        assert all(any(quote in texts[position] for position in verdict.messages) for quote in verdict.evidence)
