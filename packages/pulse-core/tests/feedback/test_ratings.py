import attrs
import pytest
from pulse_sessions import PulseError, Signal
from pulse_sessions._feedback.learning import Weight
from pulse_sessions._feedback.weights import read_learned
from pulse_sessions.feedback import learned_weights, rate, remember, reset_weights


def test_a_rating_goes_to_the_session_just_analysed(analysis):
    for session_id in ("a", "b", "a"):
        remember(analysis(session_id))
    assert rate("useful").session_id == "a"


def test_a_repeat_counts_once_and_a_change_is_refused_even_after_another_analysis(analysis):
    remember(analysis())
    assert rate("useful").status == "recorded"
    remember(analysis(signals=("frustration", "goal_drift")))
    assert rate("+").status == "already_rated"
    refused = rate("-")
    assert (refused.status, refused.verdict) == ("refused", "useful")
    assert read_learned().weights == {"frustration": Weight(useful=1)}


def test_usefulness_and_outcome_are_independent(analysis):
    remember(analysis())
    assert rate("no").votes == ()
    assert [rate(verdict).status for verdict in ("useful", "no", "yes")] == ["recorded", "already_rated", "refused"]


def test_each_signal_that_cost_points_gets_one_vote(analysis):
    signals = [
        Signal(name, "agent", "warning", points, "A label") for name, points in [("a", 5), ("a", 5), ("free", 0)]
    ]
    remember(attrs.evolve(analysis(), signals=tuple(signals)))
    assert rate("useful").votes == ("a",)


@pytest.mark.parametrize("order", [("whole", "one"), ("one", "whole")])
def test_a_vote_on_one_signal_wins_over_the_rating_of_the_whole(analysis, order):
    remember(analysis(signals=("a", "b")))
    for step in order:
        assert (rate("useful") if step == "whole" else rate("not-useful", signal="b")).status == "recorded"
    assert read_learned().weights == {"a": Weight(useful=1), "b": Weight(not_useful=1)}
    assert [rate(verdict, signal="b").status for verdict in "-+"] == ["already_rated", "refused"]


def test_a_session_is_named_by_harness_and_the_start_of_its_id(analysis):
    for harness, session_id in [("pi", "abc"), ("pi", "abcd"), ("hermes", "abc"), ("pi", "a%z")]:
        remember(analysis(session_id, harness=harness))
    assert rate("yes", session_id="abc", harness="pi").session_id == "abc"
    assert rate("no", session_id="abc", harness="hermes").status == "recorded"
    assert rate("yes", session_id="a%").session_id == "a%z"
    with pytest.raises(PulseError, match="fits 2 sessions"):
        rate("yes", session_id="abc")


def test_chat_files_of_one_name_are_different_sessions(analysis):
    for folder in "ab":
        remember(analysis("chat", harness="chat", path=f"/{folder}/chat.json"))
        assert rate("useful").status == "recorded"


def test_what_cannot_be_rated_says_why(analysis):
    with pytest.raises(PulseError, match="no session has been analysed yet"):
        rate("useful")
    remember(analysis())
    with pytest.raises(PulseError, match="choose from frustration"):
        rate("useful", signal="other")
    remember(analysis("short", signals=(), score=None, status="insufficient_data"))
    with pytest.raises(PulseError, match="too short"):
        rate("useful")
    assert rate("yes").status == "recorded"


def test_a_reset_forgets_the_weights_and_keeps_the_ratings(analysis):
    for number in range(6):
        remember(analysis(f"s{number}"))
        rate("not-useful")
    assert learned_weights() == {"frustration": 0.85}
    reset_weights()
    assert learned_weights() == {}
    assert rate("not-useful").status == "already_rated"
    rate("useful", signal="frustration")
    assert read_learned().weights == {"frustration": Weight(useful=1)}


def test_an_analysis_in_the_background_does_not_take_the_rating(analysis):
    remember(analysis("auto"), background=True)
    with pytest.raises(PulseError, match="no session has been analysed"):
        rate("yes")
    remember(analysis("older"))
    remember(analysis("seen"))
    for session_id in ("auto", "another", "older", "seen", "auto"):
        remember(analysis(session_id), background=True)
    assert rate("yes").session_id == "seen"
    assert rate("no", session_id="auto").status == "recorded"
    remember(analysis("another"))
    assert rate("yes").session_id == "another"
