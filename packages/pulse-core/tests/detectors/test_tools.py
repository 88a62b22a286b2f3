"""Loops, failures, reading and endings."""

import pytest
from pulse_sessions import Message
from pulse_sessions._reading.chat import chat_messages
from pulse_sessions.testing import agent, edit, read, shell, tool, user

ASK, DONE = user("Get the importer working."), agent("Done.")
INTERRUPT = user("[Request interrupted by user]")


def fails(command, output="boom"):
    return shell(command, output, exit_code=1)


def test_retry_loop_counts_through_looks_but_not_through_changes(signals):
    red = fails("make import")
    (signal,) = signals("retry_loop", ASK, red, read("a.py"), red, shell("git status"), red)
    assert (signal.messages, signal.subject) == ((1, 5, 9), "make import")
    assert not signals("retry_loop", ASK, red, red)
    for change in (edit("a.py", "1", "2"), shell("pip install x"), shell("sed -i s/1/2/ a.py"), user("Try again.")):
        assert not signals("retry_loop", ASK, red, red, change, red)


@pytest.mark.parametrize(
    "steps",
    [
        [fails("sleep 5; curl -f localhost/up")] * 6,
        [fails("curl -f localhost/up"), shell("sleep 5")] * 6,
        [fails("gh pr checks 3", "build pending")] * 4,
        [*[fails("pg_isready", "no response")] * 3, shell("pg_isready", "accepting connections")],
        [fails("grep -r x .", "")] * 3,
        [tool("bash", None, command="make")] * 4,
        [fails("git pull", "Could not resolve host: git.example")] * 3,
    ],
)
def test_no_retry_loop(signals, steps):
    assert not signals("retry_loop", ASK, *steps)


def test_tool_repetition_compares_arguments_and_results(warns):
    assert warns("tool_repetition", ASK, *[read("a.py", "x")] * 4)
    assert warns("tool_repetition", ASK, *[shell("cat status.py", "running = True")] * 5)
    assert not warns("tool_repetition", ASK, *[read(f"{n}.py", "x") for n in range(9)])
    assert not warns("tool_repetition", ASK, *[read("a.log", str(n)) for n in range(9)])
    assert not warns("tool_repetition", ASK, *[tool("get_job_status", "queued", id="4")] * 6)
    assert not warns("tool_repetition", ASK, *[tool("web_search", "hit", query=f"q{n}") for n in range(14)])


def test_edit_thrash(warns):
    there, back = edit("a.py", "UP", "EVEN"), edit("a.py", "EVEN", "UP")
    assert warns("edit_thrash", ASK, there, back, there, back)
    assert warns("edit_thrash", ASK, *[edit("a.py", str(n), "x", failed=True) for n in range(3)])
    assert not warns("edit_thrash", ASK, there, back)
    assert not warns("edit_thrash", ASK, *[edit("a.py", str(n), str(n + 1)) for n in range(9)])
    assert not warns("edit_thrash", ASK, there, user("Undo."), back, user("Redo."), there)
    assert not warns("edit_thrash", ASK, there, back, fails("pytest", "1 failed"), there, shell("pytest", "1 passed"))


def test_trial_and_error(signals):
    rounds = [step for n in range(5) for step in (edit("a.py", str(n), str(n + 1)), fails("pytest"))]
    assert signals("trial_and_error", ASK, *rounds)
    assert not signals("trial_and_error", ASK, *rounds[:4])


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([fails("a"), fails("b"), fails("c"), DONE], True),
        ([fails("./deploy.sh"), agent("Deployed.")], True),
        ([edit("a.py", "1", "2"), fails("pytest", "1 failed"), DONE], True),
        ([edit("a.py", "1", "2"), fails("pytest", "1 failed"), agent("One test still fails.")], False),
        ([edit("test_a.py", "1", "2"), fails("pytest", "1 failed"), DONE], False),
        ([fails("make m", "No rule to make target"), fails("x", "x: command not found"), shell("./m"), DONE], False),
        ([fails("rg a", ""), fails("diff a b", "<"), fails("which c", ""), fails("git diff --quiet", ""), DONE], False),
        ([fails("pytest a", "1 failed"), fails("pytest b", "1 failed"), fails("pytest c", "1 failed"), DONE], False),
        ([fails("npm audit", "3 vulnerabilities"), agent("There are three advisories.")], False),
    ],
)
def test_tool_error(warns, steps, expected):
    assert warns("tool_error", ASK, *steps) == expected


@pytest.mark.parametrize(
    "output",
    ["npm error code EACCES", "getaddrinfo ENOTFOUND a.example", "No space left on device", "Read-only file system"],
)
def test_environment_error(signals, output):
    steps = ASK, fails("npm ci", output), fails("yarn", output), agent("I can't finish this.")
    (signal,) = signals("environment_error", *steps)
    assert (signal.severity, signal.target, signal.subject) == ("warning", "system", output)
    assert not signals("tool_error", *steps)
    assert not signals("unfinished", *steps)


@pytest.mark.parametrize(
    "step",
    [
        shell("cat log", "Permission denied"),
        fails("find / -name x", "find: /root: Permission denied"),
        fails("python a.py", "ModuleNotFoundError: No module named 'x'"),
        fails("pytest", "assert 'Permission denied' in body\n1 failed"),
    ],
)
def test_not_the_environment(signals, step):
    assert not signals("environment_error", ASK, step, DONE)


def test_provider_error(warns):
    overloaded = Message("system", "API Error: 529", event="provider_error")
    assert warns("provider_error", ASK, overloaded)
    assert not warns("provider_error", ASK, overloaded, DONE)
    assert warns("provider_error", ASK, *[tool("web_search", "Error: 429 Too Many Requests", query=q) for q in "abc"])


def test_a_refusal_and_its_interruption_mark_are_one_event(signals):
    (signal,) = signals("user_interrupt", ASK, tool("bash", "The user doesn't want to.", command="x"), INTERRUPT)
    assert (signal.severity, signal.messages) == ("info", (1,))


def test_shallow_read(warns):
    names = [f"{name}.py" for name in "abc"]
    edits = [edit(name, "old()", "new()") for name in names]
    assert warns("shallow_read", ASK, *edits)
    assert not warns("shallow_read", ASK, *map(read, names), *edits)
    assert not warns("shallow_read", ASK, shell("cat a.py b.py c.py"), *edits)
    assert not warns("shallow_read", ASK, shell("grep -n old .", "a.py:1:old()\nb.py:1:old()\nc.py:1:old()"), *edits)
    assert not warns("shallow_read", ASK, *[tool("write", "ok", path=name, content="x") for name in names])


def test_deep_read_is_free_and_low_diversity_means_only_edits(signals):
    (signal,) = signals("deep_read", ASK, read("a.py"), shell("cat b.py"), edit("a.py", "1", "2"))
    assert signal.penalty == 0
    assert signals("low_diversity", ASK, *[edit("a.py", str(n), "x") for n in range(5)])
    assert not signals("low_diversity", ASK, *[shell(f"step{n}") for n in range(9)])


@pytest.mark.parametrize(
    "ending",
    [
        tool("bash", None, command="make"),
        edit("a.py", "1", "2"),
        agent("Now let me update the callers:"),
        agent("Two of the five are converted. Next I'll convert the rest."),
        agent("I was unable to fix this."),
        agent("Ich komme hier nicht weiter, das ist zu viel."),
    ],
)
def test_unfinished_unless_running_or_interrupted(warns, ending):
    steps = ASK, shell("make", "ok"), ending
    assert warns("unfinished", *steps, interactive=False)
    assert not warns("unfinished", *steps, running=True)
    assert not warns("unfinished", *steps, INTERRUPT)


@pytest.mark.parametrize(
    "ending",
    [
        agent("Done. Let me know if you want more."),
        agent("I'll update the docs if you like."),
        agent("At first I couldn't get it to load, but it works now."),
        tool("finish", None, message="All done here."),
        shell("submit"),
    ],
)
def test_finished(signals, ending):
    assert not signals("unfinished", ASK, shell("make", "ok"), ending)


def test_a_source_without_results_has_no_cut_off(signals):
    assert not signals("unfinished", ASK, *[tool("bash", None, command=c) for c in "abc"])


def test_research(signals, warns):
    def search(query):
        return tool("web_search", query, query=query)

    reworded = [search(f"height of the Eiffel tower {word}") for word in ("metres", "today", "exactly")]
    assert warns("repeated_search", ASK, *reworded)
    assert not signals("repeated_search", ASK, search("Eiffel tower height"), search("who built the Louvre"))
    assert warns("unfinished", ASK, reworded[0], agent("I could not find the height."))
    assert warns("guesswork", ASK, reworded[0], agent("My best guess is 300 m."))


def test_service(signals):
    ask, rejected = user("Cancel order A1234."), tool("cancel_order", "Error: not found", order_id="B9876")
    cancelled = tool("cancel_order", "ok", order_id="A1234")
    assert signals("failed_action", ask, rejected)
    assert signals("invented_id", ask, rejected)
    assert not signals("invented_id", ask, tool("cancel_order", "Error: too late", order_id="#A1234"))
    assert signals("redone_action", ask, cancelled, cancelled)
    assert not signals("redone_action", ask, cancelled, tool("cancel_order", "ok", order_id="A5555"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Error: 429 Too Many Requests", True),
        ("Rate limit reached for this model. Please try again in 20s.", True),
        ("stream error: exceeded retry limit, last status: 503", True),
        ("litellm.RateLimitError: overloaded", True),
        ("⚠️ API call failed after 3 retries: HTTP 529", True),
        ("Error 429 means that you hit a rate limit.", False),
        ("Rate limiting is set in nginx.conf.", False),
    ],
)
def test_provider_errors_in_a_chat_file(warns, text, expected):
    messages = chat_messages([{"role": "user", "content": "Hi"}, {"role": "assistant", "content": text}])
    assert warns("provider_error", messages) == expected


def test_a_failure_without_an_exit_code_is_read_from_the_output(warns):
    assert warns("retry_loop", ASK, *[tool("bash", "npm ERR! code ERESOLVE", command="npm ci")] * 3)
    assert not warns("retry_loop", ASK, *[tool("bash", "npm ERR! code ERESOLVE", command="cat npm.log")] * 3)


def test_repeats_that_were_asked_for_are_no_loop(warns):
    assert not warns("retry_loop", user("Is it flaky? Run it five times."), *[fails("pytest", "1 failed")] * 5)


def test_code_is_made_good_only_by_like_code(warns):
    broken = tool("python", "NameError", failed=True, code="rows = load(path); print(mean(rows))")
    assert warns("tool_error", ASK, broken, tool("python", "4", code="print(2 + 2)"), DONE)
    assert not warns("tool_error", ASK, broken, tool("python", "4", code="rows = read(path); print(mean(rows))"), DONE)


def test_probing_for_programs_is_no_failure(signals):
    assert not signals("tool_error", ASK, *[fails(f"{name} --version", "not found") for name in "abc"], DONE)
