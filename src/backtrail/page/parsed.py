"""An HTML page, parsed once for whoever needs more of it than its blocks."""

import re
from functools import cached_property

from selectolax.lexbor import LexborHTMLParser, LexborNode

from backtrail.page.dom import base_url, parse_dom
from backtrail.page.markup import read_outline
from backtrail.page.model import Role
from backtrail.page.outline import MAX_TITLE_LENGTH, Part, runs_of, tidy
from backtrail.page.roles import settle_roles

_LANGUAGE = re.compile(r"\s*([A-Za-z]{2,3})(?![A-Za-z])")
_DESCRIPTIONS = ("name=description i", "property='og:description'")
_LABELS = ("aria-label", "title", "alt")


class ParsedPage:
    """A page's DOM, with views that are made when first asked for. Raises LimitError."""

    def __init__(self, url: str, html: str) -> None:
        self.url = url
        self.html = html
        self.dom: LexborHTMLParser = parse_dom(html)
        self.base_url = base_url(self.dom, url)

    @cached_property
    def outline(self) -> Part:
        """Its paragraphs and the elements that group them, each with its role."""
        outline = read_outline(self.dom.body) if self.dom.body else Part("body")
        settle_roles(outline)
        return outline

    @cached_property
    def runs(self) -> list[Part]:
        """Its text, in reading order."""
        return runs_of([self.outline])

    @cached_property
    def content(self) -> list[Part]:
        """The runs that are not menus, adverts and the like."""
        return [run for run in self.runs if run.role is Role.CONTENT]

    @cached_property
    def title(self) -> str:
        """The declared title, or else its first heading; empty if it has neither."""
        element = self.dom.css_first("title:not(svg *)")
        if title := tidy(element.text()) if element else "":
            return title
        heading = self.dom.css_first("h1")
        shared_title = self.meta("meta[property='og:title']")
        return tidy(shared_title or (heading.text() if heading else ""))

    @cached_property
    def description(self) -> str:
        declared = (self.meta(f"meta[{name}]") for name in _DESCRIPTIONS)
        return tidy(next(filter(None, declared), ""))[:MAX_TITLE_LENGTH]

    @cached_property
    def language(self) -> str:
        """The primary subtag that it declares, such as "de"."""
        root = self.dom.root.attributes if self.dom.root else {}
        declared = root.get("lang") or root.get("xml:lang")
        return primary_subtag(declared or self.meta("meta[http-equiv=content-language i]"))

    def meta(self, selector: str) -> str:
        """The `content` of the first element that matches."""
        element = self.dom.css_first(selector)
        return (element.attributes.get("content") or "") if element else ""


def primary_subtag(language: str) -> str:
    return match[1].lower() if (match := _LANGUAGE.match(language)) else ""


def text_of(part: Part) -> str:
    """A part's text, with one line for each paragraph."""
    return "\n".join(run.text for run in runs_of([part]))


def label_of(element: LexborNode) -> str:
    """What names an element that shows no text, such as a link around a picture."""
    labels = (each.attrs.get(name) for each in element.css("*") for name in _LABELS)
    return next(filter(None, (tidy(label or "") for label in labels)), "")
