import json
import random
import re
import string
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pulse_sessions._text import secrets
from pulse_sessions._text.credentials import clues, commands, formats
from pulse_sessions._text.credentials.names import NAME_PARTS, name_kind
from pulse_sessions.text import find_secrets, quote, redact

SHAPES = tomllib.loads(Path(__file__).with_name("credentials.toml").read_text(encoding="utf-8"))
ALPHABETS = {
    "mixed": (string.ascii_uppercase, string.ascii_lowercase, string.digits),
    "base64": (string.ascii_uppercase, string.ascii_lowercase + "+/", string.digits),
    "letters": (string.ascii_uppercase, string.ascii_lowercase),
    "lower": (string.ascii_lowercase,),
    "hex": ("abcdef", string.digits),
}


def filled(template, seed):
    """The template with random characters in its gaps, and those characters."""
    source, parts = random.Random(seed), []

    def draw(gap):
        groups = ALPHABETS[gap[1]]
        while True:
            part = "".join(source.choices("".join(groups), k=int(gap[2])))
            if all(set(part) & set(group) for group in groups):
                parts.append(part)
                return part

    return re.sub(r"<(\w+):(\d+)>", draw, template), parts


@pytest.mark.parametrize("template", SHAPES["hidden"])
def test_a_credential_is_hidden(template):
    for seed in range(5):
        text, parts = filled(template, seed)
        for written in (text, json.dumps({"output": text}, ensure_ascii=False)):
            clean = redact(written)
            assert not [part for part in parts if part[:6] in clean or part[-6:] in clean], clean
            assert redact(clean) == clean
        assert not [part for part in parts for limit in (20, 35, 50) if part[:5] in quote(text, limit)]


@pytest.mark.parametrize("template", SHAPES["readable"])
def test_a_look_alike_stays_readable(template):
    for seed in range(5):
        text, _ = filled(template, seed)
        assert redact(text) == text


@pytest.mark.parametrize("template", ["sshpass -p <mixed:12> ssh a", "acme_<mixed:32>", "the password is <mixed:12>"])
def test_generous_rules_give_the_detector_nothing_more(template):
    assert not find_secrets(filled(template, 0)[0])


FRAGMENTS = re.findall(r"\w+|\W", " ".join(filled(template, 0)[0] for template in SHAPES["hidden"]))


@given(st.lists(st.sampled_from(FRAGMENTS) | st.characters(), max_size=40).map("".join))
def test_redaction_only_replaces(text):
    kept = re.split(r"\[REDACTED:\w+\]", redact(text))
    assert re.fullmatch(".+".join(map(re.escape, kept)), text, re.DOTALL)


OPENINGS = sorted({*secrets.OPENINGS, *commands.OPENINGS, *formats.OPENINGS})


@given(st.lists(st.lists(st.sampled_from([*FRAGMENTS, *OPENINGS]), max_size=30).map("".join), max_size=4))
def test_remembered_words_give_the_same_clues_as_a_plain_search(texts):
    reader = clues.ClueReader(OPENINGS, commands.PROGRAMS)
    for text in texts * 2:
        found = reader.read(text)
        assert found.openings == {opening for opening in OPENINGS if opening in found.lowered}
        assert found.programs == commands.PROGRAMS.intersection(re.findall(r"[\w-]+", found.lowered))
        words = re.finditer(r"(?a)[\w.-]+", text)
        names = [word for word in words if any(part in word[0].lower() for part in NAME_PARTS)]
        assert [start for start, _ in found.names] == [word.start() for word in names if name_kind(word[0][-80:])]


def test_each_opening_is_found_inside_a_longer_word():
    reader = clues.ClueReader(OPENINGS, ())
    assert [opening for opening in OPENINGS if opening not in reader.read(f"x{opening.upper()}x").openings] == []
