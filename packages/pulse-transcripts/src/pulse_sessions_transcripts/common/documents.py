"""Reads JSON whichever way it was saved: one value, one a line, or several printed one after another."""

import json
import re
from collections.abc import Iterator
from typing import Any

import orjson
from pulse_sessions.loading import Source, parse_json

_ONE_A_LINE = re.compile(rb'\s*+\{\s?"[^\n]*+(?:\s*+\Z|(?<!\[)(?<!\[\r)\s++(?<=\n)\{)')
_SPACE = re.compile(r"\s*")


def documents(source: Source) -> Iterator[dict[str, Any]]:
    """The objects at the top of a file, or in a list at its top."""
    is_empty = True
    for value in source.records(orjson.loads) if _ONE_A_LINE.match(source.head) else _values(source):
        is_empty = False
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, dict):
                yield item
            else:
                source.skip("value that is no JSON object")
    if is_empty and source.skipped:
        source.document()  # Raises, with the place where the JSON goes wrong.


def _values(source: Source) -> Iterator[Any]:
    content = source.content()
    try:
        value = parse_json(content, orjson.loads)
    except ValueError:
        yield from _consecutive(content.decode(errors="replace"), source)
    else:
        del content
        yield value


def _consecutive(text: str, source: Source) -> Iterator[Any]:
    decoder, position = json.JSONDecoder(strict=False), 0
    while (start := _SPACE.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        try:
            _, position = decoder.raw_decode(text, start)
            yield parse_json(text[start:position])
        except (ValueError, RecursionError) as error:
            source.skip("part that is not valid JSON")
            failed_at = max(start, getattr(error, "pos", start) - 2)
            if (position := text.find("\n{", failed_at)) < 0:
                return
