"""Pushback in coding sessions. None of these turns is among those that the table learned from."""

from pathlib import Path

import attrs
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pulse_sessions import Engine, Message, Settings
from pulse_sessions.testing import agent, chat, edit, read, shell, user
from pulse_sessions_signals.pushback.hearing import THRESHOLD, pushback_turns

ASK = user("Add a basket page to the shop.")
INTERRUPT = Message("system", "[Request interrupted by user]", event="interrupt")
WRITTEN = Path(__file__).parents[2] / "training" / "pushback" / "written"

FAILURES = [
    "The basket is still empty after I add a shirt.",
    "hmm, now the checkout page crashes when I open it",
    "I don't see the basket icon anywhere",
    "TypeError: basket.lines is not iterable\n    at total (basket.js:12:3)",
    "ci is failing on your branch now",
    "ok it loads, but the remove button does nothing",
]
CORRECTIONS = [
    "why did you put the prices in the template?",
    "I meant the small basket in the header",
    "I didn't ask you to restyle the footer",
    "but we already have a money helper, why write a second one",
    "you forgot the empty state",
]
OTHERS = [
    "Works now. Add a coupon field next.",
    "Show an error when the coupon is wrong.",
    "Separate bug: the old search page is broken and shows nothing.",
    "My mistake, it didn't work because I was on the wrong port.",
    "How does the basket survive a reload?",
    "Don't forget to pull before you branch.",
    'Add this to the FAQ: "my basket is still empty and nothing works"',
    "Make the total a little larger.",
]


def delivered(*prompts, answer=None):
    parts = [ASK]
    for number, prompt in enumerate(prompts):
        parts += [edit(f"page{number}.js", "a", "b"), agent("The page is in place."), user(prompt)]
    return [*parts, agent(answer), edit("basket.js", "y", "z")] if answer else parts


@pytest.fixture
def heard(engine):
    return lambda *parts: pushback_turns(engine.view(chat(*parts)))


def test_the_examples_here_were_not_learned():
    learned = {line.lower() for path in WRITTEN.glob("*.txt") for line in path.read_text("utf-8").splitlines()}
    assert len(learned) > 2000
    assert learned.isdisjoint(text.lower() for text in FAILURES + CORRECTIONS + OTHERS)


@pytest.mark.parametrize("answer", [None, "Let me look at that."], ids=["live", "answered"])
@pytest.mark.parametrize(
    ("prompt", "name"),
    [(text, "reported_failure") for text in FAILURES]
    + [(text, "user_correction") for text in CORRECTIONS]
    + [(text, None) for text in OTHERS],
)
def test_each_turn_gets_its_signal(signals, prompt, name, answer):
    found = [
        (signal.name, signal.messages, signal.severity)
        for each in ("reported_failure", "user_correction")
        for signal in signals(each, *delivered(prompt, answer=answer))
    ]
    assert found == ([(name, (4,), "info")] if name else [])


def test_an_admission_raises_the_probability_but_proves_nothing_alone(heard):
    admission = "You're right, my mistake. I should have checked."
    remark = "hmm, the prices were supposed to come from the catalogue"
    (admitted,) = heard(*delivered(remark, answer=admission))
    assert all(admitted.probability > turn.probability for turn in heard(*delivered(remark, answer="Done.")))
    assert not heard(*delivered("Please add a coupon field.", answer=admission))


def test_a_bug_in_what_the_agent_never_touched_is_a_new_task(heard):
    assert not heard(user("What does this shop sell?"), read("README.md"), agent("Shirts."), user(FAILURES[1]))


def test_a_failure_long_after_the_last_edit_is_never_confident(heard):
    report = "the checkout page crashes with an error when I open it"
    assert heard(*delivered(report))[0].confident
    later = heard(*delivered("Commit it."), shell("git commit -am basket"), agent("Committed."), user(report))
    assert not any(turn.confident for turn in later)


def test_evidence_has_the_error_and_the_words_that_decided(heard):
    (turn,) = heard(*delivered("I opened it and the page is still blank\nTypeError: lines is undefined"))
    said, error, deciding = turn.evidence
    assert (said, error) == ("I opened it and the page is still blank", "TypeError: lines is undefined")
    assert deciding.startswith("Deciding words: ")
    assert "still" in deciding


def test_the_deciding_words_hold_no_piece_of_a_secret(heard):
    (turn,) = heard(*delivered("logging in with password Zq81xKw93Lm still fails with an error"))
    assert "fails" in turn.evidence[-1]
    assert "zq81" not in turn.evidence[-1].lower()


def refused(call, words):
    return call[0], attrs.evolve(call[1], outcome="refused", user_words=words)


def test_words_typed_into_a_refusal_are_heard(heard):
    (turn,) = heard(ASK, refused(edit("footer.css", "a", "b"), "I never asked you to touch the footer"))
    assert (turn.position, turn.kind) == (2, "correction")
    assert not heard(ASK, refused(shell("git push"), "run the tests first, then push"))


def test_a_prompt_sent_again_after_an_interrupt_counts_once(heard):
    first, fuller = "you forgot the empty state", "you forgot the empty state of the basket"
    assert [turn.position for turn in heard(*delivered(first), agent("I"), INTERRUPT, user(first))] == [4]
    assert [turn.position for turn in heard(*delivered(first), agent("I"), INTERRUPT, user(fuller))] == [7]
    assert len(heard(*delivered(first, first))) == 2


def test_the_opening_request_sent_again_is_no_pushback(heard):
    request = user("The basket still doesn't work, it crashes.")
    assert not heard(request, edit("basket.js", "a", "b"), INTERRUPT, request)


def test_the_agents_words_pasted_back_are_not_the_users(heard):
    line = "The old total was wrong and the page still crashes on an empty basket."
    start = ASK, edit("basket.js", "a", "b")
    assert heard(*start, agent("Done."), user(f"{line}\nPut that in the changelog."))
    assert not heard(*start, agent(line), user(f"{line}\nPut that in the changelog."))


def test_an_earlier_prompt_pasted_back_is_not_anger_again(signals):
    line = "drop the carousel from the front page altogether, it's not helping"
    assert not signals("frustration", *delivered(line, f"The history shows: {line}", f"Shorten this title: {line}"))


def test_other_work_keeps_its_rules(heard):
    essay = user("Shorten my essay."), edit("essay.md", "a", "b"), agent("Done.")
    assert not heard(*essay, user(FAILURES[5]))
    assert heard(*essay, user("That's wrong."))


def test_own_phrases_count_in_a_long_turn_too(registry, heard):
    prompt = "Computer says nay. " + "Please add the coupon field and then commit the work. " * 3
    own = Engine(registry, Settings({"phrases": {"correction": ["computer says nay"]}}))
    assert pushback_turns(own.view(chat(*delivered(prompt))))
    assert not heard(*delivered(prompt))


def smooth(count):
    return [f"Great. Now add page {number}." for number in range(count)]


def test_the_score_follows_the_count_and_the_rate(engine):
    def analysis(*prompts):
        return engine.analyse(chat(*delivered(*prompts), agent("Done.")))

    twice = analysis("That's wrong.", *smooth(3), "Still failing.")
    assert analysis(*smooth(80)).colour == "green"
    assert analysis("That's wrong.", *smooth(3)).colour == "green"
    assert twice.colour != "green"
    assert {(s.name, s.severity) for s in twice.signals if s.severity != "info"} == {
        ("user_correction", "warning"),
        ("reported_failure", "warning"),
    }
    assert analysis("That's wrong.", *smooth(80), "Still failing.").colour == "green"


def test_errors_that_may_be_older_bugs_are_no_warning(engine):
    def severities(*prompts):
        analysis = engine.analyse(chat(*delivered(*prompts, answer="I see the cause.")))
        return {signal.severity for signal in analysis.signals if signal.name == "correction_chain"}

    assert severities(FAILURES[3], "ReferenceError: total is not defined\n    at pay (pay.js:4:1)") == {"info"}
    assert severities(FAILURES[3], FAILURES[0]) == {"warning"}


def test_the_turning_point_is_the_work_that_drew_the_first_pushback(engine):
    session = chat(
        *delivered("Great. Add a logo.", "That's wrong.", "Fine. Add a map.", "You broke it.", "Still broken.")
    )
    turning_point = engine.analyse(session).turning_point
    assert session.messages[turning_point].calls[0].arguments["path"] == "page1.js"


def test_anger_never_improves_the_score(engine):
    calm, angry = (
        engine.analyse(chat(*delivered(f"That's wrong.{anger}", f"You broke it.{anger}"), agent("Done.")))
        for anger in ("", " Are you kidding me?")
    )
    assert "frustration" in {signal.name for signal in angry.signals}
    assert angry.score <= calm.score


def test_questions_about_the_design_make_no_warning(engine):
    questions = "hmm, why not use a cookie for it?", "but why is the total kept on the server?"
    analysis = engine.analyse(
        chat(*delivered(*questions, answer="You're right, that would be simpler."), agent("Done."))
    )
    assert [signal.name for signal in analysis.signals if signal.severity != "info"] == []


PIECES = st.sampled_from([*FAILURES, *CORRECTIONS, "\n", "```", "?", "不对", "'", '"', ". ", "> "]) | st.text(
    max_size=12
)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.lists(PIECES, max_size=4).map("".join), max_size=4))
def test_any_text_gives_ordered_turns_of_the_user(engine, prompts):
    session = chat(*delivered(*prompts))
    turns = pushback_turns(engine.view(session))
    assert [turn.position for turn in turns] == sorted({turn.position for turn in turns})
    for turn in turns:
        assert session.messages[turn.position].role == "user"
        assert THRESHOLD <= turn.probability <= 1
        assert turn.evidence[0]
