"""Places a control that has no bounds, by finding its label in a screenshot."""

import asyncio
import io
import os
import re
import shutil
import subprocess
from collections import Counter
from collections.abc import Awaitable, Callable

import attrs

from pulse_sessions_browser.desktop.tree import Box, Node

_ENLARGEMENT = 3
"""Tesseract loses text at screen size."""
_PIXEL_LIMIT = 20_000_000
_MINIMUM_CONFIDENCE = 60


class Placer:
    """Remembers its last answer, since Tesseract takes about a second."""

    def __init__(self) -> None:
        self._key: object = None
        self._places: dict[str, Box] = {}

    async def placed(
        self, nodes: list[Node], area: Box, screenshot: Callable[[], Awaitable[bytes | None]]
    ) -> list[Node]:
        """`screenshot` shows `area`. A label that is not unique is left unplaced."""
        counts = Counter(node.name for node in nodes if node.clickable)
        labels = [node.name for node in nodes if node.clickable and not node.box and counts[node.name] == 1]
        if not any(labels) or not shutil.which("tesseract"):
            return nodes
        key = area, [(node.name, node.box) for node in nodes]
        if key != self._key:
            image = await screenshot()
            self._key, self._places = key, await asyncio.to_thread(locate, image, area, labels) if image else {}
        return [
            attrs.evolve(node, box=self._places[node.name], placed_by_ocr=True)
            if node.clickable and not node.box and node.name in self._places
            else node
            for node in nodes
        ]

    def forget(self) -> None:
        self._key = None


def locate(image: bytes, area: Box, labels: list[str]) -> dict[str, Box]:
    """The screen rectangle of each label that appears exactly once, as a whole phrase."""
    phrases, (width, height) = _phrases(image)
    across, down = area[2] / width, area[3] / height
    places = {}
    for label in labels:
        found = [box for text, box in phrases if text and text == _letters(label)]
        if len(found) == 1:
            x, y, w, h = found[0]
            places[label] = area[0] + round(x * across), area[1] + round(y * down), round(w * across), round(h * down)
    return places


def _phrases(image: bytes) -> tuple[list[tuple[str, Box]], tuple[int, int]]:
    from PIL import Image

    phrases: list[tuple[str, Box]] = []
    try:
        picture = Image.open(io.BytesIO(image)).convert("L")
        scale = _ENLARGEMENT if picture.width * picture.height * _ENLARGEMENT**2 < _PIXEL_LIMIT else 1
        size = picture.width * scale, picture.height * scale
        picture.resize(size, Image.Resampling.LANCZOS).save(enlarged := io.BytesIO(), "PNG", compress_level=1)
        table = subprocess.run(
            ["tesseract", "stdin", "stdout", "--psm", "11", "tsv"],
            input=enlarged.getvalue(),
            capture_output=True,
            timeout=60,
            check=True,
            env=os.environ | {"OMP_THREAD_LIMIT": "1"},
        ).stdout.decode(errors="replace")
    except (OSError, subprocess.SubprocessError):
        return [], (1, 1)
    for row in (line.split("\t") for line in table.splitlines()[1:]):
        if len(row) < 12 or not _letters(row[11]) or float(row[10]) < _MINIMUM_CONFIDENCE:
            continue
        x, y, width, height = map(int, row[6:10])
        text, (left, top, wide, high) = phrases[-1] if phrases else ("", (0, 0, 0, 0))
        if abs(y - top) < high and 0 <= x - left - wide < max(height, high):  # The next word of the same phrase.
            upper = min(top, y)
            box = left, upper, x + width - left, max(top + high, y + height) - upper
            phrases[-1] = text + _letters(row[11]), box
        else:
            phrases.append((_letters(row[11]), (x, y, width, height)))
    return phrases, size


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text).casefold()
