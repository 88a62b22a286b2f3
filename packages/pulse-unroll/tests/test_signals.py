import attrs
import pytest
from pulse_sessions import Settings, analyse
from pulse_sessions.testing import agent, chat, fired, shell, tool, user

ASK = user("Fix the parser in parse.py.")
CORRECTION = user("No, that's wrong. I asked you to fix it, not explain it.")


def trace(*parts, **fields):
    return chat(ASK, *parts, recorded_trace=True, **fields)


def slow(messages, took=60_000):
    return messages[0], attrs.evolve(messages[1], duration_ms=took)


def reply(took):
    return attrs.evolve(agent("Here."), duration_ms=took)


def tuned(name, **values):
    return Settings({"signals": {name: values}})


def test_the_latency_limit_is_five_seconds_unless_set():
    assert not fired("latency_regression", trace(reply(5000)))
    assert fired("latency_regression", trace(reply(5001)))[0].target == "system"
    assert not fired("latency_regression", trace(reply(5001)), settings=tuned("latency_regression", limit_ms=9000))


def test_many_slow_steps_are_capped():
    steps = [part for number in range(10) for part in (slow(tool(f"get_{number}", "x")), reply(9000))]
    assert sum(each.penalty for each in fired("latency_regression", trace(*steps))) == pytest.approx(20, abs=0.1)


@pytest.mark.parametrize(
    ("step", "is_slow"),
    [
        (shell("cd web && npm run build"), False),
        (shell("uv run pytest -q"), False),
        (shell("./go.sh", "31 passed in 58s"), False),
        (shell("sleep 60"), False),
        (tool("clarify", "the second"), False),
        (tool("delegate_task", "done"), False),
        (tool("terminal", "User denied the command", command="rm a"), False),
        (tool("terminal", "ok"), False),
        (shell("git status"), True),
        (shell("grep -r name tests"), True),
        (tool("read_file", "1 passed", path="test.log"), True),
    ],
)
def test_builds_tests_and_waits_are_no_regression(step, is_slow):
    assert any(each.penalty for each in fired("latency_regression", trace(slow(step)))) == is_slow


def test_other_sessions_are_checked_only_when_asked():
    times = zip((ASK, agent("Here."), user("Thanks"), agent("Sure.")), (100, 109, 900, 901), strict=True)
    session = chat(*(attrs.evolve(message, timestamp=when) for message, when in times), cost_usd=9.0)
    for name, cited in (("latency_regression", (1,)), ("cost_anomaly", ())):
        assert not fired(name, session)
        assert [each.messages for each in fired(name, session, settings=tuned(name, any_session=True))] == [cited]


@pytest.mark.parametrize(("task_type", "limit"), [("brainstorm", 0.5), ("coding", 5), ("chat", 5)])
def test_the_cost_limit_follows_the_task(task_type, limit):
    assert not fired("cost_anomaly", trace(cost_usd=limit), task_type=task_type)
    assert fired("cost_anomaly", trace(cost_usd=limit + 0.01), task_type=task_type)


def test_an_unknown_cost_is_reported_as_not_checked():
    assert "cost_anomaly" in analyse(trace(agent("Here."))).engine.skipped


def test_loading_a_skill_is_not_using_it():
    idle = (tool("skill_view", "Keep it small.", name="tidy"), agent("It has a bug."))
    (quiet,) = fired("skill_deadweight", trace(*idle, skills=("tidy",)))
    (loud,) = fired("skill_deadweight", chat(ASK, *idle, CORRECTION, agent("Sorry.")))
    assert [(each.severity, each.penalty, each.subject) for each in (quiet, loud)] == [
        ("info", 0, "tidy"),
        ("warning", 8, "tidy"),
    ]
    assert "Skill 'tidy'" in loud.label
    assert not fired("skill_deadweight", trace(*idle, shell("ruff format")))


def test_a_skill_is_not_blamed_for_what_came_before_it_or_is_yet_to_come():
    load = tool("skill_view", "Keep it small.", name="tidy")
    (late,) = fired("skill_deadweight", trace(agent("It has a bug."), CORRECTION, load, agent("Here.")))
    assert late.severity == "info"
    assert not fired("skill_deadweight", trace(load, running=True))
    assert not fired("skill_deadweight", trace(tool("skill_view", "no such skill", failed=True, name="x"), agent("Hm")))


def test_a_correction_of_a_later_turn_is_not_about_the_skill():
    load = tool("skill_view", "Write plainly.", name="prose")
    turns = (agent("Here is the text."), user("Thanks. What is 17 times 3?"), agent("41."), CORRECTION, agent("51."))
    assert [each.severity for each in fired("skill_deadweight", chat(ASK, load, *turns))] == ["info"]


def test_a_skill_that_the_agent_did_not_load_is_not_held_against_it():
    turns = (agent("It has a bug."), CORRECTION, agent("Sorry."))
    assert not fired("skill_deadweight", chat(ASK, *turns, skills=("called-up-by-the-user",)))
    failed = tool("Skill", "Unknown skill: x", failed=True, skill="x")
    assert not fired("skill_deadweight", chat(ASK, failed, *turns, skills=("x",)))
    assert not fired("skill_deadweight", trace(failed, *turns, skills=("x",)))


def test_a_trace_without_arguments_still_shows_where_its_skill_was_loaded():
    load, early = tool("skill_view", "Keep it small."), (agent("It has a bug."), CORRECTION)
    (late,) = fired("skill_deadweight", trace(*early, load, agent("Here."), skills=("tidy",)))
    assert (late.severity, late.messages) == ("info", (3,))
    assert fired("skill_deadweight", trace(*early, agent("Sorry."), skills=("tidy",)))[0].severity == "warning"


def test_loading_a_second_skill_does_not_end_the_turn():
    loads = (tool("skill_view", "Keep it small.", name=name) for name in ("tidy", "plan"))
    assert not fired("skill_deadweight", chat(ASK, *loads, running=True))
