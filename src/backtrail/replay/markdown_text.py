"""Escapes text for Markdown, without the converter, which is slow to import."""

import re

# What would make a page's text a tag, a link, code, a comment or a formula. Obsidian has the most.
# A piece of text may end where the next begins, so its last character counts as followed by any.
_SYNTAX = re.compile(
    r"[\\`\[\]]|(?<=\])\(|^\(|!(?=\s*$)|&(?=#?\w+;|#?\w*$)|(?<=~)~|(?<=%)%|(?<==)=|(?<![^\s])#(?=\w)"
)
TAG_START = re.compile(r"<(?![\s\d=])")
CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def escaped(text: str) -> str:
    """Escape text so that it is not read as Markdown, HTML or terminal controls."""
    return TAG_START.sub("&lt;", _SYNTAX.sub(r"\\\g<0>", CONTROLS.sub("", text)))
