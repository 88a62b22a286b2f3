"""What each party said in its own words: no code blocks, pasted output or quotations."""

import re
from collections.abc import Iterable, Iterator

from pulse_sessions import View
from pulse_sessions.text import edges

from pulse_sessions_signals.language.lexicon import Phrases
from pulse_sessions_signals.language.words import Words

_READ = 1500
"""Characters read at each end of a message."""
_QUOTATION = r"""\"[^"\n]{1,200}+"|“[^”\n]{1,200}+”|„[^“\n]{1,200}+“|«[^»\n]{1,200}+»|「[^」\n]{1,200}+」"""
_SINGLY_QUOTED = r"`[^`\n]{1,200}+`|(?<!\w)'[^'\n]{1,200}+'(?!\w)"
_PASTED_LINE = (
    r"(?:>|\$ |\t| {4}|[+@{}<\[]|E {2}|\s*at \S+[ (:]|\s*File \"|\d\d[\d:/T-]{3}|Traceback|npm |[✗✕×⎿│]"
    r"|(?:[\w.]{0,60}(?:Error|Exception|Warning)|error|warning|fatal|panic)(?:\[\w{1,9}\])?:"
    r"|(?:ERROR|WARN|WARNING|INFO|DEBUG|FATAL|FAIL|FAILED)\b|[\w./-]{1,200}+[:(]\d)"
)
_SENTENCE_ENDS = (". ", "! ", "? ", "。", "！", "？")


class Said:
    """A prompt or a reply. `text` is the part that is read, and `words` what is left of it without quotations."""

    __slots__ = ("_is_prompt", "position", "text", "words")

    def __init__(self, position: int, text: str, *, is_prompt: bool) -> None:
        self.position = position
        self._is_prompt = is_prompt
        self.text = _prose(text, is_prompt)
        self.words = self.words_of(self.text)

    def words_of(self, text: str) -> Words:
        if '"' in text or (not text.isascii() and any(map(text.__contains__, "“„«「"))):
            text = re.sub(_QUOTATION, " _ ", text)
        if self._is_prompt and ("`" in text or " '" in text):
            text = re.sub(_SINGLY_QUOTED, " _ ", text)
        return Words(text)

    def sentences(self, holding: Phrases | None = None) -> Iterator[tuple[str, Words]]:
        """Every sentence, or only those that hold one of these phrases."""
        hints = {max(needle.split(), key=len) for needle in holding(self.words)} if holding else ()
        for sentence in _split(self.text):
            if holding is None:
                yield sentence, self.words_of(sentence)
            elif _has_any(sentence, hints) and holding(words := self.words_of(sentence)):
                yield sentence, words

    def showing(self, phrases: Phrases) -> str:
        """The first sentence that holds one of the phrases, to quote."""
        return next((sentence for sentence, _ in self.sentences(phrases)), self.text)

    def last_sentences(self, count: int) -> str:
        return " ".join(_split(self.text)[-count:])


def _split(text: str) -> list[str]:
    for end in _SENTENCE_ENDS:
        text = text.replace(end, end + "\n")
    return [sentence for line in text.split("\n") if (sentence := line.strip())]


def _has_any(sentence: str, hints: Iterable[str]) -> bool:
    plain = sentence.lower().replace("'", "").replace("’", "").replace("ё", "е")
    return any(map(plain.__contains__, hints))


def prompts(view: View) -> list[Said]:
    return view.derive(_prompts)


def replies(view: View) -> list[Said]:
    return view.derive(_replies)


def requests(view: View) -> list[Said]:
    """What the agent was asked, by a person or by the agent that delegated to it."""
    return view.derive(_requests)


def answered(view: View) -> dict[int, Said]:
    """For each prompt's position, the reply that stood last before it, if the agent said anything in that turn."""
    return view.derive(_answered)


def closing_reply(view: View) -> Said | None:
    """The agent's last message, if it is words and not a call."""
    said, messages = replies(view), view.session.messages
    last = next((at for at in range(len(messages) - 1, -1, -1) if messages[at].role == "assistant"), None)
    if said and said[-1].position == last and all(call.kind == "finish" for call in messages[said[-1].position].calls):
        return said[-1]
    return None


def _prompts(view: View) -> list[Said]:
    return [Said(turn.position, turn.text, is_prompt=True) for turn in view.prompts]


def _replies(view: View) -> list[Said]:
    texts = {turn.position: turn.text for turn in view.replies}
    for step in view.steps:
        if step.call.kind == "finish":
            # Some harnesses deliver the last reply as an argument.
            parts = [value for value in step.call.arguments.values() if isinstance(value, str) and " " in value]
            if parts:
                texts[step.position] = "\n".join([texts.get(step.position, ""), *parts])
    return [Said(position, text, is_prompt=False) for position, text in sorted(texts.items())]


def _requests(view: View) -> list[Said]:
    messages = enumerate(view.session.messages)
    delegated = [Said(at, each.text, is_prompt=True) for at, each in messages if each.event == "delegation"]
    return sorted([*prompts(view), *delegated], key=lambda said: said.position)


def _answered(view: View) -> dict[int, Said]:
    by_position = {said.position: said for said in replies(view)}
    found: dict[int, Said] = {}
    latest = None
    for position, message in enumerate(view.session.messages):
        if message.role == "user" and latest:
            found[position], latest = latest, None
        latest = by_position.get(position, latest)
    return found


def _prose(text: str, is_prompt: bool) -> str:
    if "```" in text:
        text = "\n".join(text.split("```")[::2])
    text = edges(text, _READ)
    if is_prompt and ("\n" in text or ":" in text or text.startswith(">")):
        pasted = re.compile(_PASTED_LINE).match
        text = "\n".join(line for line in text.split("\n") if not pasted(line.removeprefix("[Image")))
    elif "\n>" in text:
        text = "\n".join(line for line in text.split("\n") if not line.startswith(">"))
    return text.strip()
