"""Text to DOM, within limits."""

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

from backtrail.page.limits import check_markup
from backtrail.page.urls import resolve


def parse_dom(html: str, *, scripting: bool = True) -> LexborHTMLParser:
    """The tree that a browser builds. With `scripting`, a `<noscript>` holds only text."""
    check_markup(html, scripting=scripting)
    return LexborHTMLParser(html, options=LexborDocumentOptions.WO_EVENTS, scripting=scripting)


def base_url(tree: LexborHTMLParser, url: str) -> str:
    """What the relative addresses of the page at `url` start from."""
    base = next((each for each in tree.tags("base") if "href" in each.attrs), None)
    return (base and resolve(base.attributes["href"] or "", url)) or url
