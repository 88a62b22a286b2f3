import contextlib
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pulse_sessions import PulseError
from pulse_sessions_wake._model.reading import parse_fingerprint
from pulse_sessions_wake.api import load_fingerprint

BASE = {"module_id": "m", "question_template": "Is {location} école work?"}
KEYS = {
    None: ["module_id", "question_template", "default_threshold", "daily_cap", "version", "signal_priors", "agent"],
    "filesystem": ["watch_directories", "relevant_extensions", "irrelevant_extensions", "settle_seconds"],
    "memory": ["watch_namespaces", "high_relevance_keys", "memory_directory"],
    "network": ["watch_endpoints", "poll_seconds"],
    "time": ["active_hours", "active_days", "typical_interval_hours"],
    "agent": ["command", "label", "idle_exit_codes", "writes"],
}
anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=4,
)
extensions = st.lists(st.from_regex(r"\.[a-z0-9]{1,4}", fullmatch=True), max_size=3)


def parse(**changes):
    return parse_fingerprint(json.dumps(BASE | changes), Path("/"))


@given(st.floats(0, 1), extensions, st.lists(st.integers(0, 6), min_size=1), st.integers(0, 24), st.integers(0, 24))
def test_toml_and_json_give_the_values_written(threshold, relevant, days, start, end):
    priors = {
        "filesystem": {"relevant_extensions": relevant},
        "time": {"active_days": days, "active_hours": [start, end]},
    }
    tables = {"": BASE | {"default_threshold": threshold}} | {f"[signal_priors.{k}]": v for k, v in priors.items()}
    toml = "".join(
        f"{header}\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items())
        for header, table in tables.items()
    )
    module = parse(default_threshold=threshold, signal_priors=priors)
    assert module == parse_fingerprint(toml, Path("/"))
    assert (module.default_threshold, module.relevant_extensions) == (threshold, tuple(relevant))
    assert (module.active_days, module.active_hours, module.notices) == (tuple(days), (start, end), ())


@pytest.mark.parametrize("table", KEYS)
@given(data=st.data(), value=anything)
def test_any_value_is_read_or_refused_by_name(table, data, value):
    key = data.draw(st.sampled_from(KEYS[table]))
    try:
        module, fault = parse(**({table: {key: value}} if table else {key: value})), key
    except ValueError as error:
        module, fault = parse(), str(error)
    assert key in fault
    assert 0 <= module.default_threshold <= 1
    assert "{location}" in module.question_template


@given(st.binary(max_size=30), st.integers(0, 70))
def test_a_damaged_file_raises_only_pulse_errors(junk, at):
    data = json.dumps(BASE).encode()
    Path("m").write_bytes(data[:at] + junk + data[at:])
    with contextlib.suppress(PulseError):
        assert "{location}" in load_fingerprint("m").question_template


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_saved_on_windows_reads_the_same(encoding):
    Path("m").write_bytes("".join(f'{key} = "{value}"\r\n' for key, value in BASE.items()).encode(encoding))
    assert load_fingerprint("m") == parse()


def test_values_may_be_written_as_people_write_them():
    module = parse(
        filesystem={"relevant_extensions": ["PDF", "*.tar.gz"], "irrelevant_extensions": ".pdf"},
        time={"active_hours": ["22:30", 2], "active_days": ["Mon", "thurs", 6]},
    )
    assert (module.relevant_extensions, module.active_days) == ((".pdf", ".tar.gz"), (0, 3, 6))
    assert module.active_hours == (22.5, 2)
    assert "both relevant and irrelevant" in module.notices[0]


@pytest.mark.parametrize(
    ("table", "key", "value"),
    [
        ("time", "active_hours", ["8:30pm", 23]),
        ("time", "active_days", "mon-fri"),
        ("time", "active_days", [7]),
        ("filesystem", "relevant_extensions", ".pdf, .docx"),
    ],
)
def test_a_value_that_could_be_misread_is_refused(table, key, value):
    with pytest.raises(ValueError, match=key):
        parse(**{table: {key: value}})


@pytest.mark.parametrize(("text", "cause"), [("// mine\n{}", "not valid JSON"), ("[{}]", "a list"), ("a b", "TOML")])
def test_the_error_names_the_format_that_was_meant(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_fingerprint(text, Path("/"))
