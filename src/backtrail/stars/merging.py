"""Tidies tags, notes and highlights, and adds one annotation to another without losing any."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import astuple, replace

from backtrail.errors import LimitError
from backtrail.ingest.annotations import Annotation, Highlight
from backtrail.page.quotes import CONTEXT, TextQuote, folded

MAX_TAG = 200
MAX_TEXT = 100_000  # characters of a note, a highlight or its comment
_UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")


def merged(old: Annotation, added: Annotation) -> Annotation:
    """Add one annotation to another. Adding the same again changes nothing."""
    highlights = {_identity(each.selector): each for each in old.highlights}
    passages = {key[0]: key for key in highlights}
    for each in map(_tidy_highlight, added.highlights):
        key = passage, prefix, suffix = _identity(each.selector)
        if not passage:
            continue
        if not (prefix or suffix):  # it could be any occurrence, so it is one that is marked
            key = passages.get(passage, key)
        known = highlights.get(key, Highlight(each.selector))
        highlights[key] = replace(known, comment=appended(known.comment, each.comment))
        passages.setdefault(passage, key)
    return Annotation(
        tidy_tags([*old.tags, *added.tags]),
        appended(old.note, added.note),
        tuple(highlights.values()),
    )


def tidy_tags(typed: Iterable[str]) -> tuple[str, ...]:
    """Split tags at commas, and sort them. Of those that differ only in case, the first stays."""
    tags: dict[str, str] = {}
    for part in (part for text in typed for part in text.split(",")):
        if tag := " ".join(tidy_text(part, "A tag", MAX_TAG).split()).lstrip("# "):
            tags.setdefault(tag.casefold(), tag)
    return tuple(tag for _, tag in sorted(tags.items()))


def tidy_text(text: str, what: str = "A note", limit: int = MAX_TEXT) -> str:
    if len(text) > limit:
        raise LimitError(f"{what} can have {limit:,} characters, and this has {len(text):,}.")
    storable = _UNSTORABLE.sub("\ufffd", re.sub(r"\r\n?", "\n", text))
    return unicodedata.normalize("NFC", storable).strip()


def highlight_key(quote: TextQuote) -> str:
    """A hash that names a highlight in an address, without giving its words away."""
    return hashlib.sha256("\0".join(astuple(quote)).encode()).hexdigest()[:16]


def appended(old: str, added: str) -> str:
    """`old` with `added` as a further paragraph, unless it has that already."""
    added = tidy_text(added)
    if not added or f"\n{added}\n" in f"\n{old}\n":
        return old
    return tidy_text(f"{old}\n\n{added}")


def _tidy_highlight(highlight: Highlight) -> Highlight:
    quote = highlight.selector
    texts = tidy_text(quote.exact, "A highlight"), quote.prefix[-CONTEXT:], quote.suffix[:CONTEXT]
    spaced = (re.sub(r"\s+", " ", _UNSTORABLE.sub("\ufffd", text)) for text in texts)
    return replace(highlight, selector=TextQuote(*spaced))


def _identity(quote: TextQuote) -> tuple[str, str, str]:
    """What tells two highlights apart: the passage, and the nearest of its context.

    The reader, the replay and the live page agree on no more than that.
    """
    return folded(quote.exact), folded(quote.prefix)[-8:], folded(quote.suffix)[:8]
