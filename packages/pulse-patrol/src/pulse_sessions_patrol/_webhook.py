"""Tells a webhook of the findings that it has not heard of."""

import html

from pulse_sessions_patrol._detection.signals import RANK
from pulse_sessions_patrol._store.database import Store

_LINES = 20


def announce(store: Store, url: str, now: float) -> int:
    """Marks findings as announced only once the webhook has taken them, so a failed delivery is made again."""
    from pulse_sessions_patrol._http import connect, parse_url, send

    parse_url(url)  # A typo should show now, and not on the day of the first fault.
    news = [f for f in store.findings() if f.needs_attention and RANK[f.severity] > RANK[f.announced or "info"]]
    if not news:
        return 0
    lines = [f"{f.severity}: {f.resource_name}: {f.title}: {f.evidence}" for f in news[:_LINES]]
    if len(news) > _LINES:
        lines.append(f"and {len(news) - _LINES} more")
    # Chat services read <...> as links and mentions.
    text = html.escape("\n".join(["Pulse patrol", *lines]), quote=False)
    with connect(url, use_proxy=True) as client:
        send(client, "POST", url, json={"version": 1, "text": text, "findings": [f.to_json() for f in news]})
    with store.atomic():
        for finding in news:
            store.change(finding.id, now, "announced", finding.severity, announced=finding.severity)
    return len(news)
