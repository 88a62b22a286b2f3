"""Lists the keys at the start of a JSON file with their paths, so that a sniff ignores those inside a message."""

import re
from collections.abc import Iterator

_DEEPEST = 8
_TOKEN = re.compile(rb'"((?:[^"\\\n]++|\\.)*+)(?:"(\s*+:\s*+)?)?|[{}]|(?<![,\[\r])\r?\n(?=\{)')


def keys(head: bytes) -> Iterator[tuple[tuple[bytes, ...], int]]:
    """Each key's path from the top, lists left out, and the offset of its value. The JSON may be cut off or torn."""
    if not head.lstrip().startswith((b"{", b"[")):
        return
    path: list[bytes] = []
    for token in _TOKEN.finditer(head):
        if token[1] is not None:
            if token[2] and 0 < len(path) <= _DEEPEST:
                path[-1] = token[1]
                yield tuple(path), token.end()
        elif token[0] == b"{":
            path.append(b"")
        elif token[0] == b"}":
            del path[-1:]
        else:  # The next record of JSON Lines, whatever became of the last.
            path.clear()
