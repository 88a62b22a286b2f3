"""The encrypted copies of typed values, and their key file."""

import shutil
from pathlib import Path

import pytest
from pulse_sessions import PulseError
from pulse_sessions_browser.chromium.vault import Vault
from pulse_sessions_browser.screens.typed import TypedValues

KEY_FILE = Path(__file__).parent / "data" / "version-1" / "typed-key.json"


def masked_after_recall(folder, stored):
    typed = TypedValues()
    Vault(folder, typed).recall(stored)
    return typed.mask("Hello Juniper")


def test_a_version_1_key_opens_its_own_tokens_and_no_others(tmp_path):
    shutil.copy(KEY_FILE, tmp_path)
    ours, theirs = (Vault(folder, TypedValues()).seal("Juniper", []) for folder in (tmp_path, tmp_path / "other"))
    assert masked_after_recall(tmp_path, f"é {ours[9:]} {ours}") == "Hello [typed]"
    assert masked_after_recall(tmp_path, theirs) == "Hello Juniper"
    assert (tmp_path / KEY_FILE.name).read_bytes() == KEY_FILE.read_bytes()


def test_a_token_hides_a_short_values_length(tmp_path):
    vault = Vault(tmp_path, TypedValues())
    assert len(vault.seal("1", [])) == len(vault.seal("1" * 60, []))


def test_a_damaged_key_is_refused_and_kept(tmp_path):
    damaged = '{"version": 1, "key": "short"}'
    (tmp_path / KEY_FILE.name).write_text(damaged)
    with pytest.raises(PulseError, match="is damaged"):
        Vault(tmp_path, TypedValues()).seal("Juniper", [])
    assert (tmp_path / KEY_FILE.name).read_text() == damaged
