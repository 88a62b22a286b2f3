import json

import pytest
from pulse_sessions import PulseError
from pulse_sessions_pi.install import CONFIG_NAME, install, installed_folder, uninstall


def test_installing_again_changes_the_choice_and_uninstalling_leaves_the_rest(home, monkeypatch):
    monkeypatch.setenv("PI_CODING_AGENT_DIR", str(home / "agent"))
    install(nudge=True)
    (other := home / "agent/extensions/other.ts").write_text("")
    folder = install(nudge=False)
    assert json.loads((folder / CONFIG_NAME).read_text())["nudge"] is False
    assert (folder / "index.ts").exists()
    assert (uninstall(), uninstall()) == (True, False)
    assert list(other.parent.iterdir()) == [other]


@pytest.mark.parametrize("action", [uninstall, lambda: install(nudge=False)])
def test_someone_elses_folder_is_left_alone(action):
    installed_folder().mkdir(parents=True)
    (theirs := installed_folder() / "index.ts").write_text("theirs")
    with pytest.raises(PulseError, match="left as it is"):
        action()
    assert theirs.read_text() == "theirs"
