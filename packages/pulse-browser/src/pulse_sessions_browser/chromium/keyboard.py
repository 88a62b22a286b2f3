"""The keys that Pulse can press, and whether a field kept what was typed."""

import re
from decimal import Decimal
from typing import Any

_SHIFT = 8
_NAMED_KEYS = {
    "escape": ("Escape", 27),
    "tab": ("Tab", 9),
    "backspace": ("Backspace", 8),
    "delete": ("Delete", 46),
    "up": ("ArrowUp", 38),
    "down": ("ArrowDown", 40),
    "left": ("ArrowLeft", 37),
    "right": ("ArrowRight", 39),
    "home": ("Home", 36),
    "end": ("End", 35),
    "pageup": ("PageUp", 33),
    "pagedown": ("PageDown", 34),
}
KEYS: dict[str, dict[str, Any]] = {
    "enter": {"key": "Enter", "code": "Enter", "windowsVirtualKeyCode": 13, "text": "\r"},
    **{name: {"key": key, "code": key, "windowsVirtualKeyCode": code} for name, (key, code) in _NAMED_KEYS.items()},
    "shift+tab": {"key": "Tab", "code": "Tab", "windowsVirtualKeyCode": 9, "modifiers": _SHIFT},
    "space": {"key": " ", "code": "Space", "windowsVirtualKeyCode": 32, "text": " "},
}
"""The arguments of `Input.dispatchKeyEvent`, by the name that callers use."""

_AMOUNT = re.compile(r"[$€£¥₹]? ?(-?) ?[$€£¥₹]?((?:\d{1,3}(?:[, ]\d{3})+|\d*)(?:\.\d+)?) ?[$€£¥₹%]?")
_SEPARATORS = re.compile(r"[\s().,/:_$€£¥₹%-]")
_DECIMAL_COMMA = re.compile(r"[^\d]*[\d. ]+,\d\d?[^\d]*")


def holds_value(held: str, value: str) -> bool:
    """Whether a field's text is the typed value, perhaps with other punctuation, as in (555) 010-0123.

    Punctuation changes an amount, so 1234 and 12.34 are not the same.
    """
    if held == value:
        return True
    amounts = _amount(held), _amount(value)
    if None not in amounts and any(re.search(r"[.,]|^\W*-", text) for text in (held, value)):
        return amounts[0] == amounts[1]
    return _without_separators(held) == _without_separators(value) != ""


def _amount(text: str) -> Decimal | None:
    if len(text) > 40:
        return None
    if _DECIMAL_COMMA.fullmatch(text):
        text = text.replace(".", "").replace(",", ".")
    found = _AMOUNT.fullmatch(" ".join(text.split()))
    return Decimal(found[1] + re.sub("[, ]", "", found[2])) if found and found[2] else None


def _without_separators(text: str) -> str:
    return _SEPARATORS.sub("", text).casefold()
