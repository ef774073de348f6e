from selectolax.lexbor import LexborHTMLParser

from backtrail.page.urls import resolve


def next_page(tree: LexborHTMLParser, url: str, base: str) -> str | None:
    link = tree.css_first("link[rel~=next][href], a[rel~=next][href]")
    return resolve(link.attributes["href"] or "", base) if link else None
