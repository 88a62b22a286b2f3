from pulse_sessions import Settings, View
from pulse_sessions.activity import changing_steps
from pulse_sessions.testing import chat, edit, read, shell


def test_only_calls_that_changed_something_are_listed():
    looks = read("a"), shell("cat a | head"), shell("git status"), shell("rm b", exit_code=1)
    session = chat(*looks, shell("cd x && mv a b"), shell("echo hi > c"), edit("d", "1", "2"))
    assert [programs for _, programs in changing_steps(View(session, Settings()))] == [("cd", "mv"), ("echo",), ()]
