"""For programs and commands that read many sessions."""

from pulse_sessions._scan.copies import Counts
from pulse_sessions._scan.files import Problem
from pulse_sessions._scan.filters import Filters
from pulse_sessions._scan.result import Entry, Scan, Totals
from pulse_sessions._scan.scan import scan, session_files, sessions_of

__all__ = ["Counts", "Entry", "Filters", "Problem", "Scan", "Totals", "scan", "session_files", "sessions_of"]
