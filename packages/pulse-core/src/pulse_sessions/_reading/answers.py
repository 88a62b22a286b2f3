"""Finds the person's own words, and what they agreed to, in the result of a call that asked them something."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from pulse_sessions._model.session import ToolCall
from pulse_sessions._reading.source import parse_json
from pulse_sessions._reading.values import as_mapping, as_text

Question = Mapping[str, Any]

_REASON_INTRODUCTION = r"[Tt]he user said:|following (?:feedback|reason for the rejection):|User feedback:"
_HARNESS_REASONS = ("The user wants to clarify these questions", "The user has indicated they have provided enough")
_AFTER_REASON = "\n\nNote: The user's next message"
_PLAN_APPROVALS = ("User has approved", "User approved", "Plan approved")
_PLAN_HEADING = r"(?m)^## Approved Plan[^\n]*\n"
_AFTER_ANSWERS = ". You can now continue with"
_SINGLE_ANSWER = r"User (?:selected: (?:\d+\. )?|(?:wrote|responded|answered): )|<answer>"
_NO_ANSWERS = ("", "Unanswered", "None of the above", "(no option selected)", "(notes only)")
_MAX_QUESTIONS = 32


class Answer(NamedTuple):
    """The values of `Message.user_words` and `Message.agreed_to`."""

    user_words: str = ""
    agreed_to: str = ""


def refusal_reason(text: str) -> str:
    """What the person typed when they refused a call, without the harness's wording around it."""
    if not (introduction := re.search(_REASON_INTRODUCTION, text[:400])):
        return ""
    reason = text[introduction.end() :].partition(_AFTER_REASON)[0].partition("<system-reminder>")[0].strip()
    if reason.startswith("<feedback>"):
        return reason.removeprefix("<feedback>").partition("</feedback>")[0].strip()
    return "" if reason.startswith(_HARNESS_REASONS) else reason


def plan_answer(call: ToolCall, text: str) -> Answer:
    """The plan, if the result approves it. The result's copy comes first, since the person may have edited it."""
    if text.startswith("Plan rejected"):
        return Answer(user_words=refusal_reason(text).partition("\n\nThe plan is stored at")[0])
    if not text.startswith(_PLAN_APPROVALS):
        return Answer()
    heading = re.search(_PLAN_HEADING, text)
    plan = text[heading.end() :].partition("<system-reminder>")[0] if heading else as_text(call.arguments.get("plan"))
    return Answer(agreed_to=plan.strip())


def question_answer(call: ToolCall, text: str) -> Answer:
    """Splits the answers to a question tool into options that were picked and words that were typed."""
    listed = call.arguments.get("questions")
    questions = [as_mapping(each) for each in listed[:_MAX_QUESTIONS]] if isinstance(listed, list) else [call.arguments]
    typed: list[str] = []
    picked: list[str] = []
    for question, answers in _answers(questions, text):
        options, chosen = _options(question), []
        for answer in answers:
            labels, words = _split_picks(answer.strip(), options)
            if words and not (question.get("multiSelect") or question.get("multiple")):
                labels, words = [], answer.strip()  # "Yes, but only the first" is typed, not the option "Yes".
            chosen += [f"{label}: {options[label]}" if options[label] else label for label in labels]
            if words not in _NO_ANSWERS:
                typed.append(words)
        if chosen:
            picked.append(" ".join(f"{as_text(question.get('question'))} {'; '.join(dict.fromkeys(chosen))}".split()))
    return Answer("\n".join(dict.fromkeys(typed)), "\n".join(picked))


def _answers(questions: Sequence[Question], text: str) -> Iterator[tuple[Question, list[str]]]:
    if text.startswith("{"):
        yield from _json_answers(questions, text)
    elif (opening := re.match(_SINGLE_ANSWER, text)) and questions:
        yield questions[0], [text[opening.end() :].partition("</answer>")[0]]
    else:
        yield from _quoted_answers(questions, text)


def _json_answers(questions: Sequence[Question], text: str) -> Iterator[tuple[Question, list[str]]]:
    """Codex keys its answers by the question's id and Gemini CLI by its position. Hermes asks one question."""
    try:
        document = as_mapping(parse_json(text))
    except ValueError:
        return
    answers = as_mapping(document.get("answers")) or {"0": document.get("user_response")}
    for position, question in enumerate(questions):
        answer = answers.get(as_text(question.get("id"))) or answers.get(str(position))
        parts = answer.get("answers") if isinstance(answer, dict) else answer
        texts = map(as_text, parts if isinstance(parts, list) else [parts])
        yield question, [each.removeprefix("user_note: ") for each in texts]


def _quoted_answers(questions: Sequence[Question], text: str) -> Iterator[tuple[Question, list[str]]]:
    """Reads `"question"="answer", …`. Quotes inside are not escaped, so the known questions mark the boundaries."""
    text = text.rpartition(_AFTER_ANSWERS)[0] or text
    marks = [(f'"{as_text(question.get("question"))}"="', question) for question in questions]
    found = sorted((at, number) for number, (mark, _) in enumerate(marks) if (at := text.find(mark)) >= 0)
    for (start, number), (end, _) in zip(found, [*found[1:], (len(text), 0)], strict=False):
        mark, question = marks[number]
        answer, _, notes = text[start + len(mark) : end].removesuffix(", ").partition(" user notes: ")
        yield question, [answer.partition(" selected preview:")[0].removesuffix('"'), notes]


def _options(question: Question) -> dict[str, str]:
    """The description of each option, by its label."""
    listed = question.get("options") or question.get("choices")
    options = (each if isinstance(each, dict) else {"label": each} for each in listed) if type(listed) is list else ()
    return {as_text(option.get("label")).strip(): as_text(option.get("description")) for option in options}


def _split_picks(answer: str, options: Mapping[str, str]) -> tuple[list[str], str]:
    """The labels in an answer and the typed rest. A multiple choice joins its labels with commas."""
    labels: list[str] = []
    for _ in options:
        fitting = (label for label in options if label and (answer == label or answer.startswith(f"{label}, ")))
        if not (label := max(fitting, key=len, default="")):
            break
        labels.append(label)
        answer = answer[len(label) + 2 :]
    return labels, answer
