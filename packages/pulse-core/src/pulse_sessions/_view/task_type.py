"""Tells what kind of work a session is, which decides the detectors that apply."""

import re
from collections.abc import Sequence

from pulse_sessions._model.analysis import TaskType
from pulse_sessions._model.steps import Step, Turn

_PROSE = r"\b(?:essay|article|blog|document|prose|letter|readme|markdown)s?\b"
_CODE = r"\b(?:function|class|module|python|code|test|refactor|bug|api)(?:e?s)?\b"
_IDEATION = (
    "brainstorm",
    "ideas",
    "ideen",
    "idées",
    "ideias",
    "идеи",
    "идей",
    "头脑风暴",
    "点子",
    "アイデア",
    "ブレスト",
)
_SPECULATION = ("what if", "should we", "should i", "could we", "pros and cons", "trade-off", "tradeoff", "you think")


def classify(steps: Sequence[Step], prompts: Sequence[Turn]) -> TaskType:
    """Decides by the kinds of tool that were called, and by the prompts where the tools leave it open."""
    kinds = {step.call.kind for step in steps}
    if "edit" in kinds and "shell" not in kinds:
        asked = " ".join(prompt.lowered[:2000] for prompt in prompts)
        return "writing" if re.search(_PROSE, asked) and not re.search(_CODE, asked) else "coding"
    if kinds & {"edit", "shell"}:
        return "coding"
    if kinds & {"lookup", "other"}:
        return "service"
    if _explores_ideas(prompts):
        return "brainstorm"
    if "web" in kinds:
        return "research"
    return "coding" if kinds & {"read", "search"} else "chat"


def _explores_ideas(prompts: Sequence[Turn]) -> bool:
    """Questions alone make a quiz or a help desk; a brainstorm also asks for ideas or weighs options."""
    asked = [prompt.lowered[:2000] for prompt in prompts]
    if asked and any(word in asked[0] for word in _IDEATION):
        return True
    questions = sum(text.count("?") + text.count("？") for text in asked)
    return questions >= 4 and len(asked) >= 3 and sum(any(w in text for w in _SPECULATION) for text in asked) >= 2
