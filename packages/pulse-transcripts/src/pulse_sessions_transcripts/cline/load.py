"""Reads a task of the Cline, Roo or Kilo extension, or a session of Cline's CLI."""

from collections.abc import Iterator

from pulse_sessions import Session
from pulse_sessions.loading import Source

from pulse_sessions_transcripts.cline.cli import cli_session
from pulse_sessions_transcripts.cline.extension import extension_session
from pulse_sessions_transcripts.common.building import Record
from pulse_sessions_transcripts.common.documents import documents


def load(source: Source) -> Iterator[Session]:
    """The CLI writes one object, and the extensions a list of rows."""
    records: list[Record] = list(documents(source))
    if records:
        session = cli_session(records[0], source) if "messages" in records[0] else extension_session(records, source)
        if session.messages:
            yield session
