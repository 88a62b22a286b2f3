"""What the report's page is given."""

import itertools
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pulse_sessions import Analysis, Engine
from pulse_sessions.cli import Sharing
from pulse_sessions.scanning import Entry, sessions_of

from pulse_sessions_explore.conversation.conversation import Conversation, findings
from pulse_sessions_explore.conversation.listing import about, copied_signals, key_of, summary


def report_data(
    entries: Iterable[Entry], engine: Engine, timelines: int, unreadable_files: int, sharing: Sharing
) -> dict[str, Any]:
    """`entries` come worst first. The first `timelines` that lost points and can still be read get an excerpt."""
    analyses, sessions = [], []
    children: dict[tuple[str, str], list[Analysis]] = {}
    for entry in entries:
        analyses.append(analysis := sharing.apply(entry.analysis))
        sessions.append(summary(analysis, entry.own.cost_usd, copied_signals(entry)))
        if analysis.parent_id:
            children.setdefault((analysis.harness, analysis.parent_id), []).append(analysis)
    outlines = {key_of(each): findings(each) for each in analyses if each.signals}
    worst = list(itertools.islice((each for each in analyses if each.penalty and _has_transcript(each)), timelines))
    for analysis, session in sessions_of(worst, engine.registry):
        if session:
            own = children.get((analysis.harness, analysis.session_id), ())
            outlines[key_of(analysis)] = Conversation(analysis, session, engine, own).excerpt()
    described = about(analyses, engine, unreadable_files) | {"made": round(time.time())}
    described["noText"] = all("no_text" in each.details for each in analyses)
    return {"about": described, "sessions": sessions, "outlines": outlines}


def _has_transcript(analysis: Analysis) -> bool:
    return "from_export" not in analysis.details and analysis.path is not None and Path(analysis.path).exists()
