"""A page as the paper sees it: a tree of units, and the links that stand in them."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import parse_qsl, urlsplit

from selectolax.lexbor import LexborNode, SelectolaxError
from w3lib.html import get_meta_refresh

from backtrail.page.languages import language_of
from backtrail.page.markup import read_outline
from backtrail.page.outline import Part, tidy
from backtrail.page.parsed import ParsedPage, label_of, text_of
from backtrail.page.urls import page_key, resolve
from backtrail.page.words import words_of
from backtrail.trails.method.terms import bag_of

_MAX_LINKS = 20_000
_MAX_ALIKE = 8  # links to one page that are told apart
_MAX_PATH_LENGTH = 1000
_SAMPLE_LENGTH = 2000
_FORWARDING_SECONDS = 10
_FORWARDING_LENGTH = 20_000  # a page that only forwards is small
_RANKS = 3  # the first, second and third of their kind have their own name; the rest share one
_NAMED_DEPTH = 12


@dataclass(frozen=True, slots=True)
class Link:
    anchor: str
    units: list[Part]  # those that contain it, from the deepest up
    is_clicked: bool

    @property
    def unit(self) -> Part:
        return self.units[0]


class PageUnits:
    """A page as a tree of text units, in which links can be looked up by their target."""

    def __init__(self, page: ParsedPage, title: str = "") -> None:
        self._page = page
        self.url, self.title = page.url, title or page.title
        self.root, self.runs, self.content = page.outline, page.runs, page.content
        self._bags: dict[tuple[Part, str], Counter[str]] = {}

    @cached_property
    def language(self) -> str:
        content = " ".join(run.text for run in self.content)
        return language_of(self._page.language, words_of(content[:_SAMPLE_LENGTH]))

    @cached_property
    def forwards(self) -> bool:
        """Whether the page only sends the browser on, as link shorteners do."""
        if len(self._page.html) > _FORWARDING_LENGTH:
            return False
        delay, target = get_meta_refresh(self._page.html, self.url, ignore_tags=())
        if delay is None or target is None:
            return False
        return delay <= _FORWARDING_SECONDS and page_key(target) != page_key(self.url)

    @cached_property
    def block_names(self) -> dict[Part, str]:
        """For each run of text, a name that its counterpart has on any page of the template."""
        names = {}
        pending = [(self.root, "", 0)]
        while pending:
            part, name, depth = pending.pop()
            ranks: Counter[str] = Counter()
            for child in part.children:
                ranks[child.tag] += 1
                step = f"/{child.tag}{min(ranks[child.tag], _RANKS + 1)}"
                if not child.tag:
                    names[child] = name
                else:
                    pending.append((child, name + step * (depth < _NAMED_DEPTH), depth + 1))
        return names

    @cached_property
    def parents(self) -> dict[Part, Part]:
        parents, pending = {}, [self.root]
        while pending:
            unit = pending.pop()
            parents.update(dict.fromkeys(unit.children, unit))
            pending += unit.children
        return parents

    def bag(self, run: Part, language: str) -> Counter[str]:
        if (run, language) not in self._bags:
            self._bags[run, language] = bag_of(run.text, language)
        return self._bags[run, language]

    def links_to(self, pages: Collection[str], clicked_path: str = "") -> list[Link]:
        """The page's links to any of `pages`, the clicked one first."""
        elements = {each.mem_id: each for page in pages for each in self._elements.get(page, ())}
        clicked = self._select(clicked_path) if len(elements) > 1 else None
        likeliest = sorted(elements, key=lambda each: each != clicked)[:_MAX_ALIKE]
        return [self._link(elements[each], each == clicked) for each in likeliest]

    def _select(self, path: str) -> int | None:
        try:
            element = self._page.dom.css_first(path[:_MAX_PATH_LENGTH]) if path else None
        except SelectolaxError:
            return None
        return element.mem_id if element else None

    @cached_property
    def _elements(self) -> dict[str, list[LexborNode]]:
        elements = defaultdict(list)
        for element in self._page.dom.css("body a[href], body area[href]")[:_MAX_LINKS]:
            if url := resolve(element.attrs.get("href") or "", self._page.base_url):
                for address in (url, *_wrapped_in(url)):
                    elements[page_key(address)].append(element)
        return elements

    def _link(self, element: LexborNode, is_clicked: bool) -> Link:
        # A link may hold whole blocks, so its place is that of its first words.
        words = next((node for node in element.traverse(include_text=True) if _text(node)), None)
        holder = self._holder((words.parent if words else None) or element)
        start = _text(words) if words else ""
        runs = (run for run in holder.children if run.text and start in run.text)
        units = [next(runs, holder)]
        while units[-1] in self.parents:
            units.append(self.parents[units[-1]])
        return Link(_anchor(element), units, is_clicked)

    def _holder(self, element: LexborNode) -> Part:
        """The deepest unit around an element."""
        node: LexborNode | None = element
        while node is not None and node.mem_id not in self._units:
            node = node.parent
        return self.root if node is None else self._units[node.mem_id]

    @cached_property
    def _units(self) -> dict[int, Part]:
        return {unit.node: unit for unit in self.parents.values()}


def _wrapped_in(url: str) -> list[str]:
    """The addresses in a URL's parameters, where search engines and click counters put them."""
    if "=http" not in url:
        return []
    return [inner for _, value in parse_qsl(urlsplit(url).query) if (inner := resolve(value))]


def _text(node: LexborNode) -> str:
    return tidy(node.text_content or "")


def _anchor(element: LexborNode) -> str:
    return tidy(text_of(read_outline(element))) or label_of(element)
