"""Telling the parts of one paginated article from pages that merely link onward."""

import re

from backtrail.page.model import Rendition
from backtrail.page.urls import page_key
from backtrail.page.words import words_of

MAX_PARTS = 20  # a longer chain is a book or an archive, whose pages deserve their own results

_PAGE = "page|paged|pages|pagina|pag|pg|p|part|partie|parte|seite|teil|sida|side|strona|sayfa"
_NUMBER_IN_ADDRESS = re.compile(
    rf"[?&](?:{_PAGE}|pagenum|page_?no|start|offset)=\d{{1,3}}(?=&|$)"
    rf"|(?:[/_,-](?:(?:{_PAGE})[/_-]?)?\d\d?){{1,2}}(?=/?(?:\.[a-z]{{3,5}})?(?:\?|$))",
    re.IGNORECASE,
)
_DATE_AT_END = re.compile(r"(?<!\d)(19|20)\d\d([/_-]\d\d){1,2}/?(\.\w+)?$")
_NUMBER_IN_TITLE = re.compile(
    rf"\b(?:{_PAGE}|página|страница)\.? ?\d+(?: ?(?:/|of|von|de|sur|di|van|из) ?\d+)?"
    r"|\b\d\d? ?(?:/|of) ?\d\d?\b|[(（]\d\d?[)）]|第?\d+ ?(?:页|頁|ページ目?)",
    re.IGNORECASE,
)


def series_of(url: str, rendition: Rendition) -> tuple[str, bool]:
    """The page's `article_of`, and whether it links to another part of that."""
    address, title = article_of(url, rendition.title)
    following = rendition.next_url
    return f"{address} {title}", bool(title and following and _without_number(following) == address)


def article_of(url: str, title: str) -> tuple[str, str]:
    """What all parts of an article share: address and title, but for a page number.

    The chapters of a manual differ in title, and `?id=2` is no page number.
    """
    return _without_number(url), " ".join(words_of(without_page_number(title)))


def without_page_number(title: str) -> str:
    return _NUMBER_IN_TITLE.sub(" ", title)


def _without_number(url: str) -> str:
    key = page_key(url)
    if not _DATE_AT_END.search(key):
        key = _NUMBER_IN_ADDRESS.sub("", key)
    return re.sub(r"/?[?&]|/$", " ", key).strip()
