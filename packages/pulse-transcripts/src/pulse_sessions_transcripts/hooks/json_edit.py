"""Changes a JSON text to hold a new value, leaving every part that stays as it was written."""

import json
import re
from typing import Any, NamedTuple

_SPACE = r"[ \t\r\n\ufeff]*"


class _Member(NamedTuple):
    key: str | None
    before: str
    """From the bracket or comma up to the value: white space and, in an object, the key."""
    text: str
    after: str
    """White space before the next comma."""
    value: Any


def edited(text: str, value: dict[str, Any]) -> str:
    """`text`, a JSON object, changed to hold `value`. Adding members and then removing them gives `text` again."""
    indent = re.search(r'\n([ \t]+)"', text)
    start, end = text.index("{"), text.rindex("}") + 1
    editor = _Editor("\r\n" if "\r\n" in text else "\n", indent[1] if indent else "  ")
    return text[:start] + editor.edit(text[start:end], json.loads(text[start:end]), value, 0) + text[end:]


class _Editor(NamedTuple):
    newline: str
    indent: str

    def edit(self, text: str, old: Any, new: Any, depth: int) -> str:
        if old == new:
            return text
        if type(old) is not type(new) or not isinstance(new, dict | list):
            return self._written(new, depth)
        members, closing = _members(text)
        pieces = []
        for key, item in new.items() if isinstance(new, dict) else ((None, item) for item in new):
            same = (each for each in members if (each.value == item if key is None else each.key == key))
            if member := next(same, None):
                members.remove(member)
                pieces.append(member.before + self.edit(member.text, member.value, item, depth + 1) + member.after)
            else:
                name = "" if key is None else f"{json.dumps(key)}: "
                pieces.append(self.newline + self.indent * (depth + 1) + name + self._written(item, depth + 1))
        return text[0] + ",".join(pieces) + closing

    def _written(self, value: Any, depth: int) -> str:
        return json.dumps(value, indent=self.indent).replace("\n", self.newline + self.indent * depth)


def _members(text: str) -> tuple[list[_Member], str]:
    """The members of a valid object or array, and the text after the last of them."""
    read, members, position = json.JSONDecoder().raw_decode, [], 1
    while text[at := _past_space(text, position)] not in "]}":
        key = None
        if text[0] == "{":
            key, at = read(text, at)
            at = _past_space(text, _past_space(text, at) + 1)
        value, end = read(text, at)
        following = _past_space(text, end)
        has_comma = text[following] == ","
        members.append(_Member(key, text[position:at], text[at:end], text[end:following] * has_comma, value))
        position = following + 1 if has_comma else end
    return members, text[position:]


def _past_space(text: str, position: int) -> int:
    space = re.compile(_SPACE).match(text, position)
    return space.end() if space else position
