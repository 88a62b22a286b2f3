"""Shorthand for the catalogue's entries."""

from typing import Any

from pulse_sessions import Detector

TEXT = ("text",)
RESULTS = ("results",)
PROMPTS = ("text", "prompts")
NOT_BRAINSTORM = ("writing", "coding", "research", "service", "chat")


def detector(code: str, **fields: Any) -> Detector:
    """`code` is `module:function` under `detectors`, and the function's name is the signal's."""
    return Detector(
        name=code.partition(":")[2],
        detect=f"pulse_sessions_signals.detectors.{code}",
        settings_tables=("phrases",),
        check_settings="pulse_sessions_signals.language.lexicon:own_phrases",
        **fields,
    )
