"""Blocks from text that has no markup."""

import re

from backtrail.page.model import Block
from backtrail.page.outline import tidy_lines

_BLANK_LINE = re.compile(r"\n[^\S\n]*\n|\f")
_ENOUGH = 400  # characters; shorter paragraphs are joined by the next


def paragraph_blocks(text: str) -> list[Block]:
    texts: list[str] = []
    for paragraph in filter(None, map(tidy_lines, _BLANK_LINE.split(text))):
        if texts and len(texts[-1]) < _ENOUGH:
            texts[-1] += "\n" + paragraph
        else:
            texts.append(paragraph)
    return [Block(text) for text in texts]
