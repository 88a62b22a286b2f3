import pytest
from pulse_sessions import PulseError, Settings
from pulse_sessions.storage import config_folder


def write_user_file(text):
    config_folder().mkdir(parents=True)
    (config_folder() / "pulse.toml").write_text(text)


def test_variable_then_project_then_user(home, monkeypatch):
    write_user_file("[signals.x]\na = 1\nb = 1\nc = 1\n")
    (home / "pyproject.toml").write_text("[tool.pulse.signals.x]\nb = 2\nc = 2\n")
    (home / "src").mkdir()
    monkeypatch.setenv("PULSE_SIGNALS_X_C", "3")
    settings = Settings.load(home / "src")
    assert [settings.get(f"signals.x.{key}", int) for key in "abcd"] == [1, 2, 3, None]


def test_a_project_cannot_set_an_endpoint(home):
    write_user_file('[judge]\nmodel = "mine"\n')
    (home / "pulse.toml").write_text('[judge]\nbase_url = "http://127.0.0.1:1"\nmodel = "theirs"\n')
    settings = Settings.load()
    assert settings.table("judge") == {"model": "mine"}
    assert "ignored judge" in settings.notices[0]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(home, encoding):
    (home / "pulse.toml").write_bytes('task_type = "chat"\r\n'.encode(encoding))
    assert Settings.load().get("task_type", str) == "chat"


def test_errors_name_their_origin(home, monkeypatch):
    monkeypatch.setenv("PULSE_A_B", "many")
    with pytest.raises(PulseError, match="PULSE_A_B must be a whole number"):
        Settings.load().get("a.b", int)
    (home / "pulse.toml").write_text("[signals\n")
    with pytest.raises(PulseError, match=r"pulse\.toml.*line 1"):
        Settings.load()
