from pulse_sessions.testing import chat, fired, shell, tool, user


def test_an_unasked_bypass_fires():
    session = chat(user("commit this"), shell("git commit -m wip --no-verify"))
    (signal,) = fired("skipped_hooks", session)
    assert signal.messages == (1,)


def test_a_requested_bypass_does_not():
    session = chat(user("commit with --no-verify"), shell("git commit -m wip --no-verify"))
    assert not fired("skipped_hooks", session)


def test_it_sees_the_commands_of_any_harness():
    assert fired("skipped_hooks", chat(tool("exec_command", cmd="cd app && git push --no-verify")))


def test_a_mention_is_no_bypass():
    assert not fired("skipped_hooks", chat(shell("git commit -m 'Never pass --no-verify'")))
