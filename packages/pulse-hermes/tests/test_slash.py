import asyncio
import contextlib
import sqlite3

import click
import pytest
from pulse_sessions import Judge, Judgement, PulseError, Registry, Signal, feedback
from pulse_sessions_hermes import results
from pulse_sessions_hermes.commands.slash import answer

FIRST, SECOND = "20261225_042927_aa891f", "20261225_043120_c66c68"


@pytest.fixture
def ask(recorded):
    def ask(arguments="", current=FIRST, **request):
        with click.Context(click.Command("pulse")):
            return answer({"arguments": arguments, "current": current, **request})["text"]

    return ask


def stored(path, column):
    with contextlib.closing(sqlite3.connect(path)) as database:
        return dict(database.execute(f"SELECT session_id, {column} FROM pulse_results"))


def test_a_rating_follows_the_session_just_analysed(recorded, load_plugin, monkeypatch, tmp_path):
    slash = load_plugin(FIRST).commands["pulse"]
    (tmp_path / "pulse_sessions.py").write_text("raise SystemExit('a project file shadowed Pulse')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert SECOND in slash("c66c68")
    assert slash("+").startswith(f"Rated the analysis of session {SECOND} as useful")
    assert stored(recorded, "feedback_rating") == {SECOND: 1}


def test_after_a_new_session_begins_a_rating_does_not_go_to_the_old_one(recorded, load_plugin):
    host = load_plugin(FIRST)
    host.commands["pulse"]("")
    host._manager._cli_ref.session_id = SECOND
    assert "analyse it first" in host.commands["pulse"]("no")
    assert stored(recorded, "outcome_rating") == {FIRST: None}


def test_ratings_are_independent_count_once_and_outlast_a_new_analysis(ask, recorded):
    assert "analyse it first" in ask("useful")
    assert "/100" in ask()
    assert [ask(verb).split()[0] for verb in ("not_useful", "no")] == ["Rated", "Rated"]
    ask("research")
    assert "It counts once" in ask("-")
    assert "cannot be changed" in ask("yes")
    assert stored(recorded, "task_type || feedback_rating || outcome_rating") == {FIRST: "research-10"}


def test_a_rating_made_with_hermes_pulse_stands(ask, recorded):
    ask()
    results.save_rating(recorded, FIRST, "useful")
    assert "cannot be changed" in ask("not-useful")


def test_the_command_line_honours_it_too_and_does_not_count_it_again(ask, recorded, pulse):
    ask()
    results.save_rating(recorded, FIRST, "not-useful")
    assert "cannot be changed" in pulse("rate", "useful").stderr
    again = feedback.rate("not-useful")
    assert (again.status, again.votes) == ("already_rated", ())
    assert feedback.rate("yes").status == "recorded"


def test_a_database_that_is_damaged_since_the_analysis_costs_no_rating(ask, recorded):
    ask()
    recorded.write_text("damaged " * 50)
    assert feedback.rate("yes").status == "recorded"


def test_a_rating_made_on_the_command_line_stands(ask, recorded):
    ask()
    feedback.rate("yes")
    assert " yes" in ask("trends")
    assert "cannot be changed" in ask("no")
    assert stored(recorded, "outcome_rating") == {FIRST: 1}


def test_trends_and_models(ask):
    assert ask("trends") == "No session has been scored yet."
    ask()
    ask(SECOND)
    assert [SECOND in line for line in ask("trends").splitlines()[1:3]] == [True, False]
    assert ask("models").splitlines()[1].split()[:2] == ["mock-model", "2"]


def test_an_unknown_chat_gets_nothing_without_a_whole_id(ask):
    ask()
    for arguments in ("", "useful", "deep", "2026", "aa891f", "yes 2026", "trends"):
        reply = ask(arguments, current=None)
        assert "20261225_" not in reply
        assert "/100" not in reply
    assert "/pulse ID" in ask(current=None)
    assert f"/pulse + {SECOND}" in ask(SECOND, current=None)
    assert ask(f"+ {SECOND}", current=None).startswith("Rated")


def test_a_gateway_neither_blocks_nor_trusts_the_environment_nor_remembers(recorded, load_plugin, monkeypatch):
    monkeypatch.setenv("HERMES_SESSION_ID", FIRST)
    slash = load_plugin().commands["pulse"]

    async def converse():
        return [await slash(arguments) for arguments in ("", FIRST, "useful")]

    bare, card, rating = asyncio.run(converse())
    assert "/pulse ID" in bare
    assert card.startswith("```\n")
    assert "/pulse useful ID" in rating


@pytest.mark.parametrize(
    ("arguments", "current", "said"),
    [
        ("", "not-started", "no messages of its own yet"),
        ("20261225", FIRST, "fits 4 sessions"),
        ("trend", FIRST, "/pulse help"),
        ("a b c", FIRST, "cannot make sense"),
        ("help", FIRST, "/pulse models"),
        ("--task-type=writing", FIRST, "writing ·"),
        ("8c62c0", FIRST, "too short"),
    ],
)
def test_it_says_what_is_wrong(ask, arguments, current, said):
    assert said in ask(arguments, current)


def _agreeing(*_):
    return Judgement((Signal("goal_completion", "agent", "warning", 10, "The goal was missed"),))


def _failing(*_):
    raise PulseError("the endpoint is down")


@pytest.mark.parametrize(
    ("judge", "run_mode", "said"),
    [
        (_agreeing, "deep_success", "The goal was missed"),
        (_failing, "deep_failed", "the endpoint is down"),
        (None, "deep_unavailable", ".[judge]"),
    ],
)
def test_deep(ask, recorded, monkeypatch, capsys, judge, run_mode, said):
    monkeypatch.setattr(Registry, "judges", {"stub": Judge(name="stub", judge=judge)} if judge else {})
    assert said in ask("deep") + capsys.readouterr().err
    assert stored(recorded, "run_mode") == {FIRST: run_mode}
