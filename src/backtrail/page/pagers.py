"""Finds the link to the next page of the same article, thread or list.

"Next" alone is not enough: it also leads to the next post, chapter or product. So a link needs
both a label that points onward and an address, or a row of numbers, that counts pages.
"""

import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import islice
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
_TRAILING_NUMBER = re.compile(r"(.*)[/_,~-]p?(\d{1,2})")
_ENDING = re.compile(r"(/index)?(\.[a-z]{3,5})?/?$")
_SAYS_PAGE = re.compile(r"\bp[aá]g[ei]|seite|stron|страниц|[页頁]|ページ|페이지")
_NUMBERED_DOCUMENT = re.compile(r"(?<![a-z])(ch|chapter|day|episode|lesson|section|step)$")
_WORDPRESS_POST = re.compile(r"[^/]*/(index\.php)?\?p=\d+")
_CURSOR = re.compile(r"[?&](after|cursor|updated-max|max_id|\w*page_?token)=")
_IDENTIFIER = re.compile(r"(?<=[?&])(?:[ft]|id|[ft]id|topic|thread)=\d+")
_MAX_LABEL_LENGTH = 40
_MAX_LINKS = 4_000


@dataclass(slots=True)
class _Signs:
    """What all the links to one address say."""

    onward: int = 0  # 2 in words or `rel`, 1 by an arrow
    number: int | None = None
    follows_current: bool = False
    in_words: bool = False  # and not by `rel` or a class alone
    says_page: bool = False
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
    """How surely a link leads to the next page; 0 if it does not."""
    if "comment-page-" in there:
        return 0
    if signs.onward and signs.follows_current:
        return 8 + signs.onward
    current, target = _page_number(here), _page_number(there)
    counts_on = target is not None and target > (current or 0)
    if signs.follows_current and (counts_on or _appends_number(here, there)):
        return 6
    if signs.other_document or _WORDPRESS_POST.fullmatch(there):
        return 0
    same_list = _list_of(here) == _list_of(there)
    if same_list and signs.number == (current or 1) + 1 == target:
        return 7
    # A list's first page often has a prettier address than the rest.
    if (
        counts_on
        and signs.onward
        and (same_list or (signs.onward > 1 and current is None and target == 2))
    ):
        return 2 + signs.onward + same_list
    if signs.onward < 2:
        return 0
    if _CURSOR.search(there) and _stem(here) == _stem(there):
        return 1
    if _appends_number(here, there):
        return int(signs.in_words or not _ending_removed(there).endswith("-2"))
    return int(signs.says_page and _raises_number(here, there))


def _candidates(tree: LexborHTMLParser, base: str) -> dict[str, _Signs]:
    candidates: dict[str, _Signs] = defaultdict(_Signs)
    links = tree.css("a[href], link[rel~=next i]")
    del links[_MAX_LINKS // 2 : -_MAX_LINKS // 2]  # pagers stand at the top or the bottom
    for link in links:
        href = link.attrs.get("href") or "#"
        if href[0] == "#" or not ("=" in href or _NUMBER.search(href)):
            continue
        text = " ".join(link.text().split())
        if len(text) > _MAX_LABEL_LENGTH:
            continue
        label, hints = _description(link, text)
        number = _SMALL_NUMBER.fullmatch(text)
        onward = _onward(text, label, hints)
        if (onward or number) and (address := resolve(href.partition("#")[0], base)):
            signs = candidates[address]
            signs.onward = max(signs.onward, onward)
            signs.other_document |= bool(_OTHER_DOCUMENT.search(label))
            signs.in_words |= bool(_NEXT.search(label))
            signs.says_page |= bool(_SAYS_PAGE.search(label))
            if number:
                signs.number = int(number[1])
                signs.follows_current |= _follows_current(link, signs.number)
    return candidates


def _description(link: LexborNode, text: str) -> tuple[str, str]:
    """What the link tells the reader, and what its markup calls it."""
    nodes = [link]
    if len(text) < 3 and not text.isalnum():  # an icon
        nodes += islice(link.iter(), 3)
    label, hints = text, ""
    for node in nodes:
        for name, value in node.attributes.items():
            if name in ("title", "aria-label", "alt"):
                label += f" {value}"
            elif name in ("rel", "class", "id", "src"):
                hints += f" {value}"
    if len(nodes) > 1 or not text or "older" in text.lower():
        hints += f" {link.parent and link.parent.attrs.get('class')}"
    return label[:80].lower(), hints[-300:].lower()


def _onward(text: str, label: str, hints: str) -> int:
    if "older" in label and "prev" in hints:
        return 0  # a blog that counts time, not pages
    strength = 2 if "next" in hints or _NEXT.search(label) else int(bool(_ARROW.fullmatch(text)))
    return 0 if strength and "next" not in label and _BACK_OR_END.search(label) else strength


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
    numbers = _PAGE_NUMBER.findall(address, address.find("/"))
    return int(numbers[-1]) if numbers else None


def _stem(address: str) -> str:
    return _ending_removed(_PAGE_NUMBER.sub("", address.partition("?")[0]))


def _list_of(address: str) -> tuple[str, set[str]]:
    """What the pages of one list have in common."""
    return _stem(address), set(_IDENTIFIER.findall(address))


def _ending_removed(address: str) -> str:
    host, slash, rest = address.partition("/")
    return host + _ENDING.sub("", slash + rest, count=1)


def _appends_number(here: str, there: str) -> bool:
    """Whether a link appends a page number, as from `/story` to `/story/2`."""
    numbered = _TRAILING_NUMBER.fullmatch(_ending_removed(there))
    return numbered is not None and (numbered[1], int(numbered[2])) == (_ending_removed(here), 2)


def _raises_number(here: str, there: str) -> bool:
    """Whether a link raises a page number, as from `/story/2` to `/story/3`."""
    old, new = (_TRAILING_NUMBER.fullmatch(_ending_removed(each)) for each in (here, there))
    if not old or not new or _NUMBERED_DOCUMENT.search(old[1]):
        return False
    return (old[1], int(old[2]) + 1) == (new[1], int(new[2]))
