"""The passages and pictures that the game shows of a page."""

import io
from enum import StrEnum
from random import Random

from backtrail.page.model import Rendition, Role

_SHORTEST_PASSAGE, _LONGEST_PASSAGE = 60, 240
_CROPS_TRIED = 6


class Level(StrEnum):
    """The kinds of clue, easiest first."""

    PASSAGE = "passage"
    SCREENSHOT = "screenshot"
    CROP = "crop"
    LAYOUT = "layout"


def passage_clue(rendition: Rendition, chance: Random) -> str:
    """The start of a paragraph of the page's own prose; empty if it has none."""
    paragraphs = [
        line
        for block in rendition.blocks
        if block.role is Role.CONTENT and block.link_share < 0.5
        for line in block.text.splitlines()
        if len(line) >= _SHORTEST_PASSAGE
    ]
    passage = chance.choice(paragraphs or [""])
    if len(passage) <= _LONGEST_PASSAGE:
        return passage
    start = passage[:_LONGEST_PASSAGE]
    return f"{start.rpartition(' ')[0] or start}…"


def picture_clue(thumbnail: bytes, level: Level, chance: Random) -> bytes:
    """A thumbnail as WebP: whole, cropped or blurred, as the level asks."""
    from PIL import Image, ImageFilter  # only the game needs it, and it is slow to import

    picture = Image.open(io.BytesIO(thumbnail)).convert("RGB")
    if level is Level.LAYOUT:
        picture = picture.filter(ImageFilter.GaussianBlur(picture.width / 70))
    elif level is Level.CROP:
        width, height = picture.width * 2 // 5, picture.height * 2 // 5
        corners = [
            (chance.randint(0, picture.width - width), chance.randint(0, picture.height - height))
            for _ in range(_CROPS_TRIED)
        ]
        crops = [picture.crop((x, y, x + width, y + height)) for x, y in corners]
        picture = max(crops, key=Image.Image.entropy)  # not an empty margin
    encoded = io.BytesIO()
    picture.save(encoded, "WEBP", quality=90)
    return encoded.getvalue()
