"""What the report's page is given."""

import time
from collections.abc import Iterable, Iterator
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
    sessions: list[dict[str, Any]] = []
    outlines: dict[str, dict[str, Any]] = {}
    worst: list[Analysis] = []
    children: dict[tuple[str, str], list[Analysis]] = {}

    def each_listed() -> Iterator[Analysis]:
        """Keeps only what the page needs of each analysis, since a team's exports may hold very many."""
        for entry in entries:
            analysis = sharing.apply(entry.analysis)
            sessions.append(listed := summary(analysis, entry.own.cost_usd, copied_signals(entry)))
            if analysis.signals:
                outlines[listed["key"]] = findings(analysis)
            if analysis.penalty and len(worst) < timelines and _has_transcript(analysis):
                worst.append(analysis)
            if analysis.parent_id and "absent" not in listed:
                children.setdefault((analysis.harness, analysis.parent_id), []).append(analysis)
            yield analysis

    described = about(each_listed(), engine, unreadable_files)
    described |= {"made": round(time.time()), "noText": all(each.get("absent") == "text" for each in sessions)}
    for analysis, session in sessions_of(worst, engine.registry):
        if session:
            own = children.get((analysis.harness, analysis.session_id), ())
            outlines[key_of(analysis)] = Conversation(analysis, session, engine, own).excerpt()
    return {"about": described, "sessions": sessions, "outlines": outlines}


def _has_transcript(analysis: Analysis) -> bool:
    return "from_export" not in analysis.details and analysis.path is not None and Path(analysis.path).exists()
