"""Blocks from text that has no markup."""

import json
import re
from contextlib import suppress

from backtrail.page.model import Block
from backtrail.page.outline import tidy_lines

_BLANK_LINE = re.compile(r"\n[^\S\n]*\n|\f")
_ENOUGH = 400  # characters; shorter paragraphs are joined by the next
_JSON_TOKEN = re.compile(r'("(?:[^"\\]++|\\.)*+"?)(\s*:)?|[^\s,\[\]{}:"]+|\}')


def json_text(source: str) -> str:
    """JSON as text: a line for each value and a paragraph for each object. It may be cut off."""
    parts = []
    for token in _JSON_TOKEN.finditer(source):
        text = token[1] or token[0].strip("}")
        if token[1]:
            with suppress(ValueError):
                text = json.loads(text, strict=False).encode(errors="replace").decode()
        parts += [text, ": " if token[2] else "\n"]
    return "".join(parts)


def paragraph_blocks(text: str) -> list[Block]:
    texts: list[str] = []
    for paragraph in filter(None, map(tidy_lines, _BLANK_LINE.split(text))):
        if texts and len(texts[-1]) < _ENOUGH:
            texts[-1] += "\n" + paragraph
        else:
            texts.append(paragraph)
    return [Block(text) for text in texts]
