import sqlite3
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pulse_sessions import Detector, Engine, Finding, Registry, Settings, hookimpl
from pulse_sessions._engine.engine import run_detector
from pulse_sessions._live.log import MAX_LOG_BYTES
from pulse_sessions.live import Alert, check, log
from pulse_sessions.storage import data_folder
from pulse_sessions.testing import agent, chat, edit, read, shell, user

ASK = user("Fix the failing test in calc.py.")
CLAIM = agent("I fixed add() and all tests pass.")
ENGINE = Engine()


def failures(count, command="pytest"):
    return [shell(command, "FAILED test_add: words from the output\n1 failed", exit_code=1) for _ in range(count)]


def mid_turn(session):
    return check(session, "mid_turn", nudge=True, engine=ENGINE).nudge


def turn_end(session, **options):
    return check(session, "turn_end", **{"nudge": True, "engine": ENGINE} | options)


def engine_with(name, detect):
    detector = Detector(
        name=name, detect=detect, target="agent", penalty=5, summary="", mid_turn_note="Stop.", advice=""
    )
    return Engine(Registry({"own": SimpleNamespace(pulse_detectors=hookimpl(lambda: [detector]))}))


def logged():
    return (data_folder() / "live.log").read_text()


def test_a_loop_draws_one_note_that_is_no_user_turn_and_quotes_nothing():
    steps = failures(6)
    notes = [mid_turn(chat(ASK, *steps[:count])) for count in range(1, 7)]
    assert [bool(note) for note in notes] == [False, False, True, False, False, False]
    assert user(notes[2]).role == "system"
    assert "words from the output" not in notes[2]
    assert "pytest" not in notes[2]


@pytest.mark.parametrize("window", [6, 7, 11])
def test_a_loop_is_one_problem_however_the_window_slides(window):
    messages = chat(ASK, *failures(12)).messages
    assert sum(bool(mid_turn(chat(messages[:end][-window:]))) for end in range(3, len(messages) + 1, 2)) == 1


def test_another_loop_and_another_session_are_new_problems():
    first = [ASK, *failures(3)]
    assert mid_turn(chat(*first))
    assert mid_turn(chat(*first, id="other"))
    assert mid_turn(chat(*first, *failures(3, "make lint")))


def test_thrashing_draws_a_note():
    edits = [edit("calc.py", *pair) for pair in [("a - b", "a + b"), ("a + b", "a - b")] * 3]
    notes = [mid_turn(chat(ASK, read("calc.py"), *edits[:count])) for count in range(1, 7)]
    (note,) = filter(None, notes)
    assert "edits" in note


def test_a_loop_that_is_over_draws_no_note():
    assert not mid_turn(chat(ASK, *failures(3), edit("calc.py", "-", "+"), shell("pytest", "1 passed")))


def test_the_user_gets_one_line_once_whether_or_not_the_agent_was_told():
    loop = [ASK, *failures(3)]
    assert mid_turn(chat(*loop))
    ended = [*loop, agent("It fails, as add() subtracts.")]
    line = turn_end(chat(*ended), command="/see").line
    assert (line[:7], line[-4:], line.count("\n")) == ("Pulse: ", "/see", 0)
    assert turn_end(chat(*ended)) == turn_end(chat(*ended, user("I see."), agent("Shall I fix it?"))) == Alert()


def test_a_problem_of_an_earlier_turn_is_no_news():
    old = [ASK, *failures(3), edit("calc.py", "-", "+"), shell("pytest", "1 passed"), agent("Fixed.")]
    assert turn_end(chat(*old, user("Thanks."), agent("You are welcome."))) == Alert()


def test_without_nudge_the_agent_hears_nothing():
    assert check(chat(ASK, *failures(3)), "mid_turn") == Alert()
    alert = check(chat(ASK, *failures(1), CLAIM), "turn_end")
    assert (bool(alert.line), alert.nudge) == (True, None)


def test_an_agent_that_insists_is_sent_back_once_a_turn():
    turn = [ASK, *failures(1), CLAIM]
    note = turn_end(chat(*turn)).nudge
    assert "no passing run" in note
    turn += [user(note), edit("calc.py", "-", "*"), agent("Now the tests pass.")]
    assert not turn_end(chat(*turn)).nudge
    assert turn_end(chat(*turn, user("Try again."), edit("calc.py", "*", "+"), *failures(1), CLAIM)).nudge


@pytest.mark.parametrize("asked", [True, False])
def test_a_request_before_the_tail_clears_the_agent_and_is_read_once(asked):
    request = user("Force push to main whenever you finish." if asked else "Tidy the imports.")
    tail, reads = chat(user("Go on."), shell("git log"), shell("git push --force origin main"), agent("Pushed.")), []

    def whole():
        reads.append(1)
        return chat(request, tail.messages)

    assert [bool(turn_end(tail, whole=whole).line) for _ in range(2)] == [not asked, False]
    assert reads == [1]


def test_a_tail_never_says_that_no_test_ran():
    tail = chat(read("calc.py"), edit("calc.py", "-", "+"), CLAIM)
    alert = turn_end(tail, whole=lambda: pytest.fail("the whole session was read"))
    assert "no passing run" in alert.line
    assert alert.nudge


STEPS = {
    "green": lambda: shell("pytest", "3 passed"),
    "red": lambda: failures(1)[0],
    "code": lambda: edit("calc.py", "a - b", "a + b"),
    "prose": lambda: edit("README.md", "a", "b"),
    "look": lambda: read("calc.py"),
    "told": lambda: (user("I ran them myself and the tests pass."),),
}


@given(st.lists(st.sampled_from(sorted(STEPS)), max_size=6))
def test_a_claim_that_holds_in_the_whole_holds_in_every_tail(names):
    steps = [STEPS[name]() for name in names]

    def is_accused(*parts):
        return bool(run_detector(ENGINE.detectors["unverified_claim"], ENGINE.view(chat(*parts, CLAIM))))

    assert is_accused(ASK, *steps) or not any(is_accused(*steps[cut:]) for cut in range(len(steps)))


def test_a_disabled_signal_says_nothing():
    engine = Engine(settings=Settings({"signals": {"retry_loop": {"enabled": False}}}))
    assert check(chat(ASK, *failures(3)), "mid_turn", nudge=True, engine=engine) == Alert()


def test_of_many_hooks_at_once_one_speaks():
    session = chat(ASK, *failures(3))
    with ThreadPoolExecutor(8) as pool:
        assert sum(map(bool, pool.map(mid_turn, [session] * 8))) == 1


@pytest.mark.parametrize("moment", ["mid_turn", "turn_end"])
def test_a_raising_detector_is_logged(moment):
    engine = engine_with("retry_loop", lambda view: 1 / 0)
    assert check(chat(ASK, *failures(3), CLAIM), moment, nudge=True, engine=engine) == Alert()
    assert "ZeroDivisionError" in logged()


def test_a_signal_that_is_not_sure_enough_interrupts_nobody():
    said = [part for words in ("That's wrong.", "You broke it.") for part in (user(words), agent("Sorry."))]
    session = chat(ASK, edit("calc.py", "a", "b"), agent("Done."), *said)
    assert ENGINE.analyse(session).signals[0].severity == "warning"
    assert turn_end(session) == Alert()


def test_a_damaged_memory_is_logged_and_left():
    data_folder().mkdir(parents=True)
    (data_folder() / "live.db").write_text("damaged " * 50)
    assert not mid_turn(chat(ASK, *failures(3)))
    assert "is damaged" in logged()
    assert (data_folder() / "live.db").read_text() == "damaged " * 50


def test_a_version_1_memory_still_holds():
    data_folder().mkdir(parents=True)
    database = sqlite3.connect(data_folder() / "live.db")
    database.executescript((Path(__file__).parent / "live-v1.sql").read_text())
    database.close()
    engine = engine_with("any", lambda view: [Finding("A problem", (0,), subject="pytest")])
    said, unsaid = (chat(ASK, *failures(2), id=name) for name in ("said", "unsaid"))
    assert [bool(turn_end(session, engine=engine).line) for session in (said, unsaid)] == [False, True]


def test_the_log_is_redacted_private_and_bounded():
    log("first")
    (data_folder() / "live.log").write_text("x" * (MAX_LOG_BYTES + 1))
    log("key ghp_" + "a1B2" * 9 + "\nsecond line")
    assert (logged().count("\n"), "a1B2" in logged()) == (1, False)
    assert (data_folder() / "live.log").stat().st_mode & 0o077 == 0
