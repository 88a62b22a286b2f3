"""Encrypts the typed values that stay with a tab, so that another server can mask them and no page can read them."""

import json
from collections.abc import Iterable
from pathlib import Path

import attrs
from cryptography.fernet import Fernet, InvalidToken
from pulse_sessions.storage import write_atomic

from pulse_sessions_browser.maps.files import locked, read_versioned
from pulse_sessions_browser.screens.typed import TypedValues

_VERSION = 1
_PADDED_TO = 128
"""A token's length must not give away the value's."""


@attrs.frozen
class _KeyFile:
    version: int
    key: str = attrs.field()

    @key.validator
    def _is_a_key(self, _: object, key: str) -> None:
        Fernet(key)


class Vault:
    """The key is in the state folder and the tokens are in the tab. Neither tells anything without the other."""

    def __init__(self, state_folder: Path, typed: TypedValues) -> None:
        self._path = state_folder / "typed-key.json"
        self._typed = typed
        self._known: set[str] = set()

    def seal(self, value: str, shown: Iterable[str]) -> str:
        """Starts masking the value, and returns its token."""
        text = json.dumps([value, self._typed.add(value, shown), self._typed.latest])
        if not self._path.exists():
            with locked(self._path):
                if not self._path.exists():
                    key = Fernet.generate_key().decode()
                    write_atomic(self._path, json.dumps({"version": _VERSION, "key": key}))
        token = self._cipher().encrypt((text + " " * (-len(text) % _PADDED_TO)).encode()).decode()
        self._known.add(token)
        return token

    def recall(self, stored: str) -> None:
        """Starts masking what other servers typed. Whatever the page wrote there is ignored."""
        tokens = [token for token in stored.split() if token not in self._known]
        if not tokens or not self._path.exists():
            return
        cipher = self._cipher()
        self._known.update(tokens)
        for token in tokens:
            try:
                value, spared, typed_at = json.loads(cipher.decrypt(token))
            except (InvalidToken, ValueError):
                continue
            self._typed.add(value, spared, typed_at)

    def _cipher(self) -> Fernet:
        return Fernet(read_versioned(self._path, _KeyFile, "version", _VERSION).key)
