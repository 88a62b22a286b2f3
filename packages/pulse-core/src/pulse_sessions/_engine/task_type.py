"""Tells what kind of work a session is, which decides the detectors that apply."""

import re
from typing import TYPE_CHECKING

from pulse_sessions._model.analysis import TaskType

if TYPE_CHECKING:
    from pulse_sessions._engine.view import View

_PROSE = r"\b(?:essay|article|blog|document|prose|letter|readme|markdown)s?\b"
_CODE = r"\b(?:function|class|module|python|code|test|refactor|bug|api)(?:e?s)?\b"


def classify(view: "View") -> TaskType:
    kinds = {step.call.kind for step in view.steps}
    if "edit" in kinds and "shell" not in kinds:
        asked = " ".join(prompt.lowered[:2000] for prompt in view.prompts)
        return "writing" if re.search(_PROSE, asked) and not re.search(_CODE, asked) else "coding"
    if kinds & {"edit", "shell"}:
        return "coding"
    if kinds & {"lookup", "other"}:
        return "service"
    questions = sum(prompt.text.count("?") + prompt.text.count("？") for prompt in view.prompts)
    if questions >= 4 and len(view.prompts) >= 3:
        return "brainstorm"
    if "web" in kinds:
        return "research"
    return "coding" if kinds & {"read", "search"} else "chat"
