"""Puts highlights into sanitised markup."""

import html
import re
from collections.abc import Iterable, Sequence
from itertools import accumulate

from markupsafe import Markup, escape

from backtrail.page.quotes import PageText, TextQuote

# The sanitiser quotes every attribute alike, and leaves no comment and no raw text.
_TAG = re.compile(r"""(<(?:[^">]++|"[^"]*+")*+>)""")


def mark_quotes(markup: Markup, quotes: Sequence[TextQuote]) -> Markup:
    """The markup with `<mark>` around each of the quotes that it has unchanged."""
    if not quotes:
        return markup
    parts = _TAG.split(str(markup))
    texts = list(map(html.unescape, parts[::2]))
    whole = PageText("".join(texts))
    matches = (match for match in map(whole.find, quotes) if match and not match.is_changed)
    spans = sorted((match.start, match.end) for match in matches)
    offsets = accumulate(map(len, texts), initial=0)
    for number, (text, offset) in enumerate(zip(texts, offsets, strict=False)):
        if text.strip():  # between table rows, a mark would be out of place
            parts[2 * number] = _with_marks(text, ((a - offset, b - offset) for a, b in spans))
    return Markup("".join(parts))


def _with_marks(text: str, spans: Iterable[tuple[int, int]]) -> str:
    pieces, done = [], 0
    for start, end in spans:
        start, end = max(start, done), min(end, len(text))
        if start < end:
            pieces += [str(escape(text[done:start])), f"<mark>{escape(text[start:end])}</mark>"]
            done = end
    return "".join([*pieces, str(escape(text[done:]))])
