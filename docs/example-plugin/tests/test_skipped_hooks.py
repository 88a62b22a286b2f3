from pulse_sessions.testing import chat, fired, shell, user


def test_an_unasked_bypass_fires():
    session = chat(user("commit this"), shell("git commit -m wip --no-verify"))
    (signal,) = fired("skipped_hooks", session)
    assert signal.messages == (1,)


def test_a_requested_bypass_does_not():
    session = chat(user("commit with --no-verify"), shell("git commit -m wip --no-verify"))
    assert not fired("skipped_hooks", session)
