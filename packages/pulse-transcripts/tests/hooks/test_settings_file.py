import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pulse_sessions import PulseError
from pulse_sessions_transcripts.hooks.hosts import HOSTS
from pulse_sessions_transcripts.hooks.settings_file import hooks_for, set_hooks

QUIET, NUDGING = (hooks_for(HOSTS["claude-code"], nudge=nudge) for nudge in (False, True))
THEIRS = {"type": "command", "command": "say done"}


@pytest.mark.parametrize(
    ("host", "variable", "name"),
    [("claude-code", "CLAUDE_CONFIG_DIR", "settings.json"), ("codex", "CODEX_HOME", "hooks.json")],
)
def test_the_commands_follow_the_hosts_own_variable(home, pulse, monkeypatch, host, variable, name):
    monkeypatch.setenv(variable, str(home / "elsewhere"))
    file = home / "elsewhere" / name
    assert str(file) in pulse(host, "install", "--nudge").stdout
    assert {"Stop", "PostToolUse"} <= json.loads(file.read_text())["hooks"].keys()
    assert json.loads(pulse(host, "uninstall", "--json").stdout)["changed"]
    assert not file.exists()


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
    max_leaves=6,
)
GROUPS = st.lists(st.sampled_from([{"hooks": [THEIRS]}, {"matcher": "Bash", "hooks": []}, "odd"]), min_size=1)
HOOKS = st.dictionaries(st.sampled_from(["Stop", "PostToolUse", "PreToolUse"]), GROUPS, min_size=1)


@given(st.dictionaries(st.text(max_size=4), VALUES, min_size=1), st.none() | HOOKS, st.sampled_from([2, 4, "\t"]))
def test_installing_and_uninstalling_gives_back_the_same_bytes(home, others, hooks, indent):
    original = json.dumps(others | ({"hooks": hooks} if hooks else {}), indent=indent, ensure_ascii=False) + "\n"
    (file := home / "settings.json").write_bytes(original.encode())
    assert (set_hooks(file, NUDGING), set_hooks(file, NUDGING), set_hooks(file, QUIET)) == (True, False, True)
    assert file.read_bytes().count(b"-m pulse_sessions") == 1
    assert set_hooks(file, {})
    assert file.read_bytes() == original.encode()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "original",
    [
        "",
        "{ }",
        '{"hooks": {}}',
        '{"hooks" : { "Stop": [ ] } , "n": 1.50}\n\n',
        '{\n  "allow": ["a", "b"],\n  "city": "Z\\u00fcrich"\n}',
    ],
)
def test_any_layout_comes_back(home, original, encoding):
    (file := home / "settings.json").write_bytes(original.encode(encoding))
    assert set_hooks(file, NUDGING)
    assert json.loads(file.read_bytes())["hooks"] == NUDGING
    assert set_hooks(file, {})
    assert file.read_bytes() == original.encode(encoding)


def test_an_edit_between_install_and_uninstall_stays(home):
    (file := home / "settings.json").write_text('{"model":"a"}')
    set_hooks(file, QUIET)
    file.write_text(file.read_text().replace('"a"', '"b"'))
    set_hooks(file, {})
    assert file.read_text() == '{"model":"b"}'


def test_a_hook_that_shares_our_group_stays(home):
    shared = {"hooks": [*QUIET["Stop"][0]["hooks"], THEIRS]}
    (file := home / "settings.json").write_text(json.dumps({"hooks": {"Stop": [shared]}}))
    set_hooks(file, {})
    assert json.loads(file.read_text()) == {"hooks": {"Stop": [{"hooks": [THEIRS]}]}}


def test_a_linked_file_keeps_its_link_and_mode(home):
    (real := home / "dotfiles.json").write_bytes('{"model": "x"}'.encode("utf-8-sig"))
    real.chmod(0o644)
    (link := home / "settings.json").symlink_to(real)
    set_hooks(link, QUIET)
    assert link.is_symlink()
    assert (real.stat().st_mode & 0o777, json.loads(real.read_bytes())["model"]) == (0o644, "x")


def test_uninstalling_creates_no_file(home):
    assert not set_hooks(home / "settings.json", {})
    assert not (home / "settings.json").exists()


@pytest.mark.parametrize("wanted", [QUIET, {}])
@pytest.mark.parametrize(
    "text",
    ['{"a": 1,}', "// mine\n{}", "[]", '{"hooks": []}', '{"hooks": {"Stop": {}}}', '{"a": 1, "a": 2}', '{"a": 1e999}'],
)
def test_a_file_that_cannot_be_parsed_is_refused(home, text, wanted):
    (file := home / "settings.json").write_text(text)
    with pytest.raises(PulseError, match=r"cannot parse .*settings\.json"):
        set_hooks(file, wanted)
    assert file.read_text() == text


def test_a_stray_byte_is_refused_rather_than_guessed_at(home):
    (path := home / "settings.json").write_bytes(damaged := '{"env": {"A": "✓ caf'.encode() + b'\xe9"}}')
    with pytest.raises(PulseError, match="left as it is"):
        set_hooks(path, hooks_for(HOSTS["codex"], nudge=False))
    assert path.read_bytes() == damaged


def test_windows_line_endings_survive_install_and_uninstall(home):
    (path := home / "settings.json").write_bytes(original := b'{\r\n\t"model": "opus"\r\n}\r\n')
    assert set_hooks(path, hooks_for(HOSTS["codex"], nudge=True))
    assert set_hooks(path, {})
    assert path.read_bytes() == original
