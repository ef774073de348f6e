"""Text to DOM, within limits."""

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

from backtrail.page.limits import check_markup


def parse_dom(html: str, *, scripting: bool = True) -> LexborHTMLParser:
    """The tree that a browser builds. With `scripting`, a `<noscript>` holds only text."""
    check_markup(html, scripting=scripting)
    return LexborHTMLParser(html, options=LexborDocumentOptions.WO_EVENTS, scripting=scripting)
