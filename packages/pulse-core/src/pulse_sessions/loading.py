"""For authors of loaders. Building messages with these is what makes the same events score alike in every format."""

from pulse_sessions._reading.chat import chat_messages
from pulse_sessions._reading.results import tool_result
from pulse_sessions._reading.source import Source, parse_json
from pulse_sessions._reading.tools import tool_call
from pulse_sessions._reading.turns import promote_commands, user_message
from pulse_sessions._reading.values import as_count, as_mapping, as_name, as_text, as_time

__all__ = [
    "Source",
    "as_count",
    "as_mapping",
    "as_name",
    "as_text",
    "as_time",
    "chat_messages",
    "parse_json",
    "promote_commands",
    "tool_call",
    "tool_result",
    "user_message",
]
