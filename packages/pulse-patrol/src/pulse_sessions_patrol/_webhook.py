"""Tells a webhook of new findings, in the form that its service takes, and a heartbeat address of each good run."""

import html
from collections.abc import Callable, Sequence
from typing import Any

from pulse_sessions_patrol._config import WebhookFormat
from pulse_sessions_patrol._detection.signals import RANK
from pulse_sessions_patrol._store.database import Store
from pulse_sessions_patrol._store.records import Finding

_TITLE = "Pulse patrol"
_LINES = 20
_DISCORD_CHARACTERS = 2000
_NTFY_BYTES = 4000  # From 4,096 on, ntfy shows a message as an attachment.


def announce(store: Store, url: str, format: WebhookFormat | None, now: float) -> int:
    """Marks findings as announced only once the webhook has taken them, so a failed delivery is made again."""
    from pulse_sessions_patrol._http import Server, parse_url

    address = parse_url(url)  # A typo should show now, and not on the day of the first fault.
    news = [f for f in store.findings() if f.needs_attention and RANK[f.severity] > RANK[f.announced or "info"]]
    if not news:
        return 0
    Server.at(url, use_proxy=True).send(
        "POST", url, **message(news, format or guess_format(address.host, address.path))
    )
    with store.atomic():
        for finding in news:
            store.change(finding.id, now, "announced", finding.severity, announced=finding.severity)
    return len(news)


def send_heartbeat(url: str) -> None:
    """Tells a monitor that the patrol is alive."""
    from pulse_sessions_patrol._http import Server

    Server.at(url, use_proxy=True).send("GET", url)


def guess_format(host: str, path: str) -> WebhookFormat:
    """The format for a well-known address. Slack and its imitators read the `text` of the `json` format."""
    if host.endswith((".discord.com", ".discordapp.com")) or host in ("discord.com", "discordapp.com"):
        return "json" if path.rstrip("/").endswith("/slack") else "discord"
    return "ntfy" if host == "ntfy.sh" else "json"


def message(findings: Sequence[Finding], format: WebhookFormat) -> dict[str, Any]:
    """The body and headers of the request, as arguments for httpx."""
    lines = [f"{f.severity}: {f.resource_name}: {f.title}: {f.evidence}" for f in findings]
    if format == "discord":
        # Discord counts UTF-16 units. Escapes keep a name from turning into formatting or a link.
        escaped = ["".join("\\" * (letter in "\\*_~`|[]<>") + letter for letter in line) for line in lines]
        text = _fit([_TITLE], escaped, lambda text: len(text.encode("utf-16-le")) // 2 <= _DISCORD_CHARACTERS)
        return {"json": {"content": text, "allowed_mentions": {"parse": []}}}
    if format == "ntfy":
        priority = "urgent" if any(finding.severity == "critical" for finding in findings) else "default"
        text = _fit([], lines, lambda text: len(text.encode()) <= _NTFY_BYTES)
        headers = {"Title": _TITLE, "Priority": priority, "Content-Type": "text/plain; charset=utf-8"}
        return {"content": text.encode(), "headers": headers}
    text = html.escape(_fit([_TITLE], lines, lambda _: True), quote=False)  # Slack reads <...> as links and mentions.
    if format == "slack":
        return {"json": {"text": text}}
    return {"json": {"version": 1, "text": text, "findings": [finding.to_json() for finding in findings]}}


def _fit(heading: list[str], lines: list[str], fits: Callable[[str], bool]) -> str:
    """As many of the lines as fit, and a count of the rest."""
    for count in range(min(len(lines), _LINES), 0, -1):
        rest = [f"and {len(lines) - count} more; see `pulse patrol list`"] if count < len(lines) else []
        if fits(text := "\n".join([*heading, *lines[:count], *rest])):
            return text
    return _fit(heading, [lines[0][: len(lines[0]) // 2], *lines[1:]], fits)
