"""Finds the link to the next page of the same article, thread or list.

"Next" alone is not enough: it also leads to the next post, chapter or product. So a link needs
both a label that points onward and an address, or a row of numbers, that counts pages.
"""

import re
from collections import defaultdict
from dataclasses import dataclass
from urllib.parse import unquote

from selectolax.lexbor import LexborHTMLParser, LexborNode

from backtrail.page.urls import page_key, resolve

_NEXT = re.compile(
    r"next(?!gen|js)|older(?<![a-z]older)|forward|weiter|nächste|ältere|suivant|siguiente|próxim"
    r"|seguinte|successiv|avanti|prossim|volgende|nästa|neste|næste|seuraav|następn|další|ďalš"
    r"|dalej|következő|următo|sonraki|ileri|berikut|selanjutnya|tiếp|след|далее|дальше|впер[её]д"
    r"|наступн|далі|επόμεν|التالي|بعدی|הבא|अगल|ถัดไป|次|下一?[页頁]|后一?页|다음"
)
_ARROW = re.compile(r"[>›»→▶►▸❯⟩〉＞≫]+")
_BACK_OR_END = re.compile(r"(?<![a-z])(prev|last|first)(ious)?(?![a-z])")
_OTHER_DOCUMENT = re.compile(
    r"\b(post|article|story|entry|chapter|lesson|episode|product|item|topic|thread|day|week|month"
    r"|artikel|beitrag|kapitel|produkt|thema|chapitre|produit|artículo|capítulo|entrada|articolo"
    r"|статья|глава|тема|запись)\b|記事|[章篇]|다음 ?글"
)
_PAGE_NUMBER = re.compile(
    r"(?:[/?&_,.;:-]|(?<=cur)|(?<=current))(?<!per[_-])"
    r"(?:(?:page[dn]?|pagina|pag|pg|seite|strona|strana|sayfa|sida)(?:_?(?:num|number|no|nr|index))?"
    r"(?:_\d=|[=/_:-]?)|(?:start|offset|limitstart|skip)[=/-]|index"
    r"|(?<=[/-])p(?=\d{1,3}/?$)|(?<=[?&])p=(?=\d{1,3}\b))"
    r"(\d{1,6})(?![\da-z])"
)
_NUMBER = re.compile(r"\d+")
_SMALL_NUMBER = re.compile(r"\W*(\d{1,5})\W*")
_ENDING = re.compile(r"(/index)?(\.[a-z]{3,5})?/?$")
_SECOND_PAGE = re.compile(r"[/_,~-]p?0?2|\?\w+=2")
_ICON_ATTRIBUTES = ("alt", "title", "class", "src")
_MAX_LABEL_LENGTH = 40
_MAX_LINKS = 4_000


@dataclass(slots=True)
class _Signs:
    """What all the links to one address say."""

    onward: int = 0  # 2 in words or `rel`, 1 by an arrow
    number: int | None = None
    follows_current: bool = False
    other_document: bool = False


def next_page(tree: LexborHTMLParser, url: str, base: str) -> str | None:
    here = _plain(url)
    best, best_score = None, 0
    for address, signs in _candidates(tree, base).items():
        there = _plain(address)
        if there != here and there.partition("/")[0] == here.partition("/")[0]:
            score = _score(signs, here, there)
            if score > best_score:
                best, best_score = address, score
    return best


def _score(signs: _Signs, here: str, there: str) -> int:
    current, target = _page_number(here), _page_number(there)
    if re.search(r"^[^/]*/(index.php)?\?p=\d+$", there) and not signs.follows_current:
        return 0  # WordPress numbers its posts like this
    counts_on = target is not None and target > (current or 0)
    if signs.other_document and not signs.follows_current:
        return 0
    if signs.onward and signs.follows_current:
        return 8 + signs.onward
    same_list = _stem(here) == _stem(there)
    if counts_on and signs.number == (current or 1) + 1 == target and same_list:
        return 7
    if signs.follows_current and (counts_on or _extends(here, there)):
        return 6
    if signs.onward and counts_on and (same_list or signs.onward > 1):
        return 2 + signs.onward + same_list
    return int(signs.onward > 1 and (_extends(here, there) or _has_cursor(here, there)))


def _candidates(tree: LexborHTMLParser, base: str) -> dict[str, _Signs]:
    candidates: dict[str, _Signs] = defaultdict(_Signs)
    links = tree.css("a[href], link[rel~=next i]")
    del links[_MAX_LINKS // 2 : -_MAX_LINKS // 2]  # pagers stand at the top or the bottom
    for link in links:
        attributes = link.attributes
        href = attributes.get("href") or "#"
        if href[0] == "#" or not ("=" in href or _NUMBER.search(href)):
            continue
        text = " ".join(link.text().split())
        if len(text) > _MAX_LABEL_LENGTH:
            continue
        hints = " ".join(attributes.get(name) or "" for name in ("rel", "class", "id"))
        label = f"{text} {attributes.get('title') or ''} {attributes.get('aria-label') or ''}"
        if not text.isalnum() and len(text) < 3:
            label += _icon_names(link)
        label, hints = label[:200].lower(), hints[:200].lower()
        number = _SMALL_NUMBER.fullmatch(text)
        onward = 2 if _NEXT.search(f"{label} {hints}") else int(bool(_ARROW.fullmatch(text)))
        if onward and _BACK_OR_END.search(label) and "next" not in label:
            onward = 0
        if onward and "older" in label and "prev" in hints + _icon_names(link).lower():
            onward = 0  # a blog that runs the other way
        if (onward or number) and (address := resolve(href.partition("#")[0], base)):
            signs = candidates[address]
            signs.onward = max(signs.onward, onward)
            signs.other_document |= bool(_OTHER_DOCUMENT.search(label))
            if number:
                signs.number = int(number[1])
                signs.follows_current |= _follows_current(link, signs.number)
    return candidates


def _icon_names(link: LexborNode) -> str:
    holders = (link.parent, *link.iter())
    attributes = [node.attributes for node in holders if node]
    return " ".join([each.get(name) or "" for each in attributes for name in _ICON_ATTRIBUTES])


def _follows_current(link: LexborNode, number: int) -> bool:
    """Whether the number just before this one is the page that the reader is on."""
    item = link
    for _ in range(3):
        before = item.prev
        for _ in range(4):
            if before is None or (text := before.text().strip(" \t\r\n\xa0|,·-[]()")):
                break
            before = before.prev
        if before is not None:
            numbers = _NUMBER.findall(text[-12:])
            return numbers[-1:] == [str(number - 1)] and _is_current(before)
        if item.parent is None:
            break
        item = item.parent
    return False


def _is_current(item: LexborNode) -> bool:
    if item.is_text_node or not (link := item.css_first("a[href]")):
        return True
    tags = "".join((node.html or "").partition(">")[0] for node in (item, link))
    return bool(re.search(r'current|(?<!in)active|(?<!not.)selected|href="#?"', tags, re.I))


def _plain(url: str) -> str:
    return unquote(page_key(url)).lower().removeprefix("www.")[:2000]


def _page_number(address: str) -> int | None:
    numbers = _PAGE_NUMBER.findall(address.partition("/")[1] + address.partition("/")[2])
    return int(numbers[-1]) if numbers else None


def _stem(address: str) -> str:
    return _ENDING.sub("", _PAGE_NUMBER.sub("", address.partition("?")[0]), count=1)


def _extends(here: str, there: str) -> bool:
    """`/story/` to `/story/2/`, or on from there."""
    start, end = (_ENDING.sub("", address, count=1) for address in (here, there))
    if end.startswith(start) and "/" in start:
        return bool(_SECOND_PAGE.fullmatch(end[len(start) :]))
    return False


def _has_cursor(here: str, there: str) -> bool:
    """The same list, continued after some item."""
    cursor = re.search(r"[?&](after|cursor|updated-max|max_id|\w*page_?token)=", there)
    return bool(cursor) and _stem(here) == _stem(there)
