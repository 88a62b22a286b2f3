"""Puts the page, its styles and its scripts in one HTML document, for the app and for the report."""

import base64
import hashlib
import json
import posixpath
import re
from collections.abc import Mapping
from pathlib import Path
from string import Template
from typing import NamedTuple

REPORT_MARK = '<meta name="generator" content="Pulse report'
_PAGE = Path(__file__).with_name("page")
_IMPORT = re.compile(r'^import (\{[^}]*\}) from "([^"]+)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:async )?(?:function|const) (\w+))", re.MULTILINE)


class Document(NamedTuple):
    """A page, and the content security policy that it also states itself."""

    html: str
    policy: str


def app_document() -> Document:
    """The app, which holds no data and may ask only its own server."""
    return _document("app", "connect-src 'self'; ", None)


def report_document(data: Mapping[str, object]) -> Document:
    """The report, which holds its data and may ask nobody."""
    return _document("report", "", data)


def _document(kind: str, allowed: str, data: Mapping[str, object] | None) -> Document:
    style = "".join(file.read_text("utf-8") for file in sorted(_PAGE.glob("styles/*.css")))
    script = _bundle(f"{kind}.js")
    # Even if text did become markup, nothing but these two could run, and nothing could be fetched or sent.
    policy = (
        f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}; img-src data:; {allowed}"
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
    # Without "<", no text can end the element that holds it.
    payload = json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
    template = Template((_PAGE / "index.html").read_text("utf-8"))
    return Document(template.substitute(kind=kind, policy=policy, style=style, script=script, data=payload), policy)


def _bundle(entry: str) -> str:
    """A module and all that it imports as one script, so that neither installing nor running needs Node.

    It knows `import { a, b } from "./file.js";` and `export function` or `export const`, and no import cycles.
    """
    modules: dict[str, str] = {}

    def add(name: str) -> None:
        def link(match: re.Match[str]) -> str:
            imported = posixpath.normpath(posixpath.join(posixpath.dirname(name), match[2]))
            if imported not in modules:
                add(imported)
            return f'const {match[1]} = modules["{imported}"];'

        source = _IMPORT.sub(link, (_PAGE / name).read_text("utf-8"))
        exported = ", ".join(match[2] for match in _EXPORT.finditer(source))
        body = _EXPORT.sub(r"\1", source)
        modules[name] = f'modules["{name}"] = (() => {{\n{body}return {{ {exported} }};\n}})();\n'

    add(entry)
    return "const modules = {};\n" + "".join(modules.values())


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
