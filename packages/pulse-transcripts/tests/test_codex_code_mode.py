import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pulse_sessions import Engine, load
from pulse_sessions.activity import edits

ENGINE = Engine()
RUN = 'const r = await tools.exec_command({cmd: "make test"}); text(r.output);'
BOTH = 'const rs = await Promise.all([tools.exec_command({cmd: "a"}), tools.exec_command({"cmd": `b`})]); '


def item(kind, **payload):
    return {"type": "response_item", "payload": {"type": kind, **payload}}


def script(source, call_id="s"):
    return item("custom_tool_call", name="exec", call_id=call_id, input=source)


def printed(*texts, status="completed", call_id="s"):
    parts = [{"type": "input_text", "text": text} for text in (f"Script {status}\nWall time 1 s\nOutput:\n", *texts)]
    return item("custom_tool_call_output", call_id=call_id, output=parts)


def finished(kind, **fields):
    done = {"type": kind, "id": f"exec-{json.dumps(fields)}", **fields}
    return {"type": "event_msg", "payload": {"type": "item_completed", "item": done}}


def ran(line, code, **fields):
    return finished(
        "CommandExecution", command=["/bin/sh", "-lc", line], exit_code=code, aggregated_output="out", **fields
    )


def returned(**fields):
    return json.dumps({"wall_time_seconds": 1, "output": "out", **fields})


def view(*records):
    Path("r.jsonl").write_text("".join(json.dumps(each) + "\n" for each in records))
    return ENGINE.view(*load("r.jsonl", registry=ENGINE.registry))


def steps(*records):
    return [
        (step.call.arguments.get("cmd", step.call.name), step.result and (step.result.exit_code or step.result.outcome))
        for step in view(*records).steps
    ]


def test_a_script_becomes_its_commands_in_the_order_written():
    assert steps(script(BOTH), ran("b", 0), ran("a", 2), printed()) == [("a", 2), ("b", "ok")]


def test_events_reveal_commands_that_the_text_does_not():
    source = "for (const cmd of load('all')) await tools.exec_command({cmd})"
    assert steps(script(source), ran("a", 0), ran("b", 1), printed()) == [("a", "ok"), ("b", 1)]


def test_a_file_change_is_an_edit():
    changes = {"a.py": {"type": "update", "unified_diff": "@@\n-x\n+y\n"}, "b.py": {"type": "add", "content": "z\n"}}
    found = edits(view(script("await tools.apply_patch(p)"), finished("FileChange", changes=changes), printed("{}")))
    assert [(e.path, e.how, e.old, e.new) for e in found] == [
        ("a.py", "replace", "x", "y"),
        ("b.py", "create", "", "z"),
    ]


@pytest.mark.parametrize(
    ("source", "error", "expected"),
    [
        (RUN, "SyntaxError: missing )", ("exec", "failed")),
        (RUN, "exec command rejected by user", ("make test", "refused")),
        ('await tools.apply_patch("*** Begin")', "apply_patch verification failed: no", ("apply_patch", "failed")),
    ],
)
def test_a_failed_script(source, error, expected):
    assert steps(script(source), printed(f"Script error:\n{error}", status="failed")) == [expected]


@pytest.mark.parametrize("has_event", [True, False])
def test_a_long_script_ends_in_a_wait(has_event):
    wait = item("function_call", name="wait", call_id="w", arguments='{"cell_id": "7"}')
    end = *[ran("make test", 2)] * has_event, printed(returned(exit_code=2), call_id="w")
    assert steps(script(RUN), printed(status="running with cell ID 7"), wait, *end) == [
        ("make test", 2),
        ("wait", "ok"),
    ]


def test_a_command_left_running_fails_once_in_the_poll_that_sees_it():
    records = (
        *(script("await tools.exec_command({cmd: 'ls'})", "l"), ran("ls", 0), printed(call_id="l")),
        *(script(RUN), printed("so far"), script("text(await tools.write_stdin({session_id: 4}))", "p")),
        *(ran("make test", 2, process_id="4"), printed(returned(exit_code=2), call_id="p")),
    )
    assert steps(*records) == [("ls", "ok"), ("make test", "ok"), ("write_stdin", 2)]
    assert view(*records).steps[1].result.text.startswith("Process running")


@pytest.mark.parametrize(
    ("ending", "output"),
    [
        ("rs.forEach(r => text(r))", [returned(exit_code=3), returned(exit_code=0)]),
        ("text(rs)", [f"[{returned(exit_code=3)}, {returned(exit_code=0)}]"]),
        ("rs.forEach(r => text(`${r.output}\\nexit=${r.exit_code}`))", ["out\nexit=3", "out\nexit=0"]),
    ],
)
def test_without_events_commands_come_from_the_text(ending, output):
    assert steps(script(BOTH + ending), printed(*output)) == [("a", 3), ("b", "ok")]


@pytest.mark.parametrize(
    "source",
    [
        'if (stale) await tools.exec_command({cmd: "rm -r data"})',
        'await tools.exec_command({cmd: "rm -r " + folder})',
        "await tools.exec_command({cmd: `rm -r ${folder}`})",
        "// tools.exec_command({cmd: 'rm -r data'})\ntext(\"tools.exec_command({cmd: 'rm -r data'})\")",
    ],
)
def test_a_command_that_may_not_have_run_as_written_is_not_reported(source):
    assert steps(script(source), printed("x")) == [("exec", "ok")]


def test_a_script_that_is_still_running_shows_what_has_finished():
    assert steps(script(RUN)) == [("make test", None)]
    assert steps(script(BOTH), ran("a", 1)) == [("a", 1)]


@given(st.text(min_size=1), st.booleans())
def test_any_command_line_comes_back_whole(line, is_ascii):
    source = f"const cmd = {json.dumps(line, ensure_ascii=is_ascii)}; await tools.exec_command({{cmd, tty: true}})"
    assert steps(script(source), printed()) == [(line, "ok")]


@given(st.lists(st.sampled_from(["tools.a(", "const ", "x", "=", "{", "}", "[", ")", ",", ":", '"', "`", "\\", "/*"])))
def test_any_script_is_at_least_one_call(pieces):
    assert steps(script("".join(pieces)), printed("x"))


def test_what_is_not_understood_is_reported_and_not_guessed():
    unknown = item("custom_tool_call_output", call_id="s", output="Cell done")
    with pytest.warns(UserWarning, match="could not be read.*unknown type hologram_call"):
        assert steps(script(RUN), unknown, item("hologram_call")) == [("exec", "ok")]
