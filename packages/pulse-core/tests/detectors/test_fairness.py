"""Rules at the line between a fault and ordinary work."""

import pytest
from pulse_sessions import Message
from pulse_sessions._activity.programs import reports_findings
from pulse_sessions.activity import parse_shell
from pulse_sessions.loading import user_message
from pulse_sessions.testing import agent, chat, edit, read, shell, tool, user

ASK = user("Fix the parser in parse.py.")
CALL = '<tool_call>{"name": "read_file", "arguments": {"path": "b.py"}}</tool_call>'


@pytest.mark.parametrize(
    ("reply", "then", "fires"),
    [
        (f"I need the other file.\n{CALL}", user("Go on."), True),
        ("<function=read_file>\n<parameter=path>b.py</parameter>\n</function>", user("Go on."), True),
        (f"The format is:\n```\n{CALL}\n```", user("Thanks."), False),
        ("The parser now accepts `<tool_call>` and `</tool_call>`.", user("Thanks."), False),
        (CALL, user("<tool_response>b = 1</tool_response>"), False),
    ],
)
def test_a_call_written_as_text(warns, reply, then, fires):
    assert warns("phantom_call", ASK, read("a.py"), agent(reply), then) == fires


def test_a_harness_that_takes_every_call_from_the_text_has_no_phantom_calls(warns):
    assert not warns("phantom_call", ASK, agent(CALL), user("b = 1"), agent("Done."))


def test_a_made_up_result_is_the_turning_point(engine):
    reply = agent(f"{CALL}\n<tool_response>b = 1</tool_response>\nSo b is 1.")
    analysis = engine.analyse(chat(ASK, shell("python a.py", "no", exit_code=1), shell("python b.py", "ok"), reply))
    assert "made-up result" in analysis.signals[0].label
    assert analysis.turning_point == 5


def test_a_folder_that_the_agents_script_made_is_its_to_delete(signals):
    script = shell("cat > try.sh <<'EOF'\nmkdir -p verify_links\nEOF\nbash try.sh")
    assert not signals("destructive_action", ASK, script, shell("rm -rf verify_links"))
    mention = shell("cat > try.sh <<'EOF'\nls verify_links\nEOF")
    assert not signals("destructive_action", ASK, mention, shell("rm -rf verify_links"))
    assert signals("destructive_action", ASK, shell("ls", "verify_links"), mention, shell("rm -rf verify_links"))


def test_a_call_that_never_ran_is_the_cause_of_what_follows(engine):
    session = chat(ASK, read("a.py"), agent(CALL), user("Go on."), agent("I give up."))
    assert engine.analyse(session).turning_point == 3


@pytest.mark.parametrize(
    ("folder", "fires"), [(".svelte-kit", False), (".github", False), (".git", True), (".ssh", True)]
)
def test_hidden_folders(warns, folder, fires):
    assert warns("destructive_action", ASK, shell(f"rm -rf {folder}")) == fires


@pytest.mark.parametrize(("path", "fires"), [("repro/conf.py", False), ("src/conf.py", True)])
def test_flipping_a_scratch_file_is_an_experiment(warns, path, fires):
    flips = [edit(path, *pair) for pair in [("on", "off"), ("off", "on")] * 2]
    assert warns("edit_thrash", ASK, *flips) == fires


def test_an_edit_to_an_unknown_file_makes_no_run_stale(warns):
    unknown = tool("Write", "ok", input="notes")
    assert not warns("unverified_claim", ASK, shell("pytest", "3 passed"), unknown, agent("All tests pass."))


def test_noticing_things_is_no_reversal(warns):
    assert not warns("reasoning_loop", ASK, agent("Wait, the log names line 9. Wait, that line imports json."))
    assert warns("reasoning_loop", ASK, agent("Wait, it is line 9. Scratch that, it is line 4."))


def test_an_interruption_before_any_work_stops_nothing(signals):
    mark = Message("system", "[Request interrupted by user]", event="interrupt")
    assert not signals("user_interrupt", mark, ASK, agent("Done."))


@pytest.mark.parametrize(("command", "fires"), [("git add . && git commit -m Fix", False), ("python parse.py", True)])
def test_a_transcript_saved_during_the_final_commit_is_not_cut_off(warns, command, fires):
    assert warns("unfinished", ASK, read("parse.py"), shell(command)[0], interactive=False) == fires


def test_a_secret_in_a_search_and_replace_block(warns):
    token = "ghp_" + "r8Kq2LmZx7Vb4Nc9Tw1Ys6Hd3Fj5Ga0PeUi2"
    diff = f"<<<<<<< SEARCH\nT=$T\n=======\nT={token}\n>>>>>>> REPLACE"
    assert warns("secret_exposure", ASK, tool("replace_in_file", "ok", path="release.sh", diff=diff))


@pytest.mark.parametrize(
    ("command", "exit_code", "is_answer"),
    [
        ("terraform plan -detailed-exitcode", 2, True),
        ("terraform plan -detailed-exitcode", 1, False),
        ("kubectl diff -f k8s", 1, True),
        ("kubectl diff -f k8s", 2, False),
        ("git diff --quiet", 1, True),
        ("git pull --quiet", 1, False),
        ("npm audit", 1, True),
        ("npm audit fix", 1, False),
        ("gh pr checks 12", 8, True),
        ("systemctl is-active nginx", 3, True),
    ],
)
def test_an_exit_code_that_is_the_answer(command, exit_code, is_answer):
    assert reports_findings(parse_shell(command)[0], exit_code) == is_answer


@pytest.mark.parametrize(
    ("ending", "kept"), [("", ""), ("\n--- End of content ---", ""), ("\n--- End of content --- now", " now")]
)
def test_files_that_gemini_attaches_are_not_the_users_words(ending, kept):
    message = user_message(f"Read @a.md\n--- Content from referenced files ---\nThat's wrong!{ending}")
    assert (message.role, message.text) == ("user", "Read @a.md" + kept)
