"""Parses Markdown into a tree that the page builds elements from, so that no transcript text is ever read as HTML."""

import re
from collections.abc import Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from pulse_sessions.text import printable

Node = str | list[Any]
"""Text, or `[tag, detail, *children]`. The detail is a link's address, a code block's language or a list's start."""

_LONGEST = 60_000
_PARSER = MarkdownIt("commonmark", {"html": False, "maxNesting": 40}).enable(["table", "strikethrough"])
_SURE_SIGNS = re.compile(r"```|`[^`\n]+`|\*\*\w|^#{1,4} \w", re.MULTILINE)


def markdown(text: str) -> list[Node]:
    """The blocks of a printable text. HTML in it stays text, and an image becomes a link, so nothing is fetched."""
    if len(text) > _LONGEST:
        return plain(text)
    return _nodes(_PARSER.parse(text)) or plain(text)


def typed(text: str) -> list[Node]:
    """What a person typed. It is Markdown only if it shows clear signs of it, since pasted logs would be mangled."""
    return markdown(text) if _SURE_SIGNS.search(text[:_LONGEST]) else plain(text)


def plain(text: str) -> list[Node]:
    """The text as one paragraph, with its line breaks."""
    return [["p", "", text.strip("\n")]]


def _nodes(tokens: Sequence[Token]) -> list[Node]:
    root: list[Node] = []
    open_nodes = [root]
    for token in tokens:
        if token.hidden:  # The paragraphs of a tight list.
            continue
        if token.nesting > 0:
            node: list[Node] = [token.tag, str(token.attrs.get("href", token.attrs.get("start", "")))]
            open_nodes[-1].append(node)
            open_nodes.append(node)
        elif token.nesting < 0:
            open_nodes.pop()
        else:
            open_nodes[-1] += _leaves(token)
    return root


def _leaves(token: Token) -> list[Node]:
    match token.type:
        case "inline":
            return _nodes(token.children or ())
        case "fence" | "code_block":
            return [["pre", token.info.strip()[:30], token.content.removesuffix("\n")]]
        case "code_inline":
            return [["code", "", token.content]]
        case "image":
            return [["a", str(token.attrs.get("src", "")), f"[image: {token.content}]"]]
        case "hr":
            return [["hr", ""]]
        case "softbreak" | "hardbreak":
            return ["\n"]
    return [printable(token.content)] if token.content else []  # An entity may have spelt a control character.
