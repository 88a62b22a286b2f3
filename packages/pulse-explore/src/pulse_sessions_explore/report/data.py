"""What the report's page is given."""

import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pulse_sessions import Analysis, Engine
from pulse_sessions.scanning import Entry, sessions_of

from pulse_sessions_explore.conversation.conversation import Conversation, findings
from pulse_sessions_explore.conversation.listing import about, copied_signals, key_of, summary


def report_data(entries: Iterable[Entry], engine: Engine, timelines: int, unreadable_files: int) -> dict[str, Any]:
    """`entries` come worst first. The first `timelines` that lost points and can still be read get an excerpt."""
    analyses, sessions = [], []
    children: dict[tuple[str, str], list[Analysis]] = {}
    for entry in entries:
        analyses.append(analysis := entry.analysis)
        sessions.append(summary(analysis, entry.own.cost_usd, copied_signals(entry)))
        if analysis.parent_id:
            children.setdefault((analysis.harness, analysis.parent_id), []).append(analysis)
    outlines = {key_of(each): findings(each) for each in analyses if each.signals}
    worst = [each for each in analyses if each.penalty and each.path and Path(each.path).exists()][:timelines]
    for analysis, session in sessions_of(worst, engine.registry):
        if session:
            own = children.get((analysis.harness, analysis.session_id), ())
            outlines[key_of(analysis)] = Conversation(analysis, session, engine, own).excerpt()
    described = about(analyses, engine, unreadable_files) | {"made": round(time.time())}
    return {"about": described, "sessions": sessions, "outlines": outlines}
