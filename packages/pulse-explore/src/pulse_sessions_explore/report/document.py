"""Puts the page, its styles, its scripts and the data in one file."""

import base64
import hashlib
import json
from collections.abc import Mapping
from importlib import resources
from string import Template

MARK = '<meta name="generator" content="Pulse report'
_STYLES = ("base.css", "overview.css", "session.css")
_SCRIPTS = ("dom.js", "data.js", "chart.js", "overview.js", "list.js", "session.js", "main.js")


def html(data: Mapping[str, object]) -> str:
    style, script = "".join(map(_asset, _STYLES)), "".join(map(_asset, _SCRIPTS))
    # Even if text did become markup, nothing but these two could run, and nothing could be fetched or sent.
    policy = (
        f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}; img-src data:; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    )
    # Without "<", no text can end the element that holds it.
    payload = json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
    return Template(_asset("index.html")).substitute(policy=policy, style=style, script=script, data=payload)


def _asset(name: str) -> str:
    return (resources.files("pulse_sessions_explore.report") / "page" / name).read_text("utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
