"""A visit's main content as Markdown."""

from markdownify import markdownify

from backtrail.page.dom import parse_dom
from backtrail.page.model import Rendition, Role
from backtrail.page.urls import resolve
from backtrail.replay.article import main_content
from backtrail.store.bodies import decoded_text
from backtrail.store.exchange import Exchange
from backtrail.store.pages import HTML_TYPES


def as_markdown(document: Exchange, rendition: Rendition) -> str:
    lines = [block.text for block in rendition.blocks if block.role is Role.CONTENT]
    plain = "\n\n".join(lines or [block.text for block in rendition.blocks])
    marked = _converted(document) if document.media_type in HTML_TYPES else ""
    # The markup lacks what scripts drew. If that is most of the page, its blocks say more.
    text = marked if len(marked) * 2 > len(plain) else plain
    has_heading = text.startswith("# ") or not rendition.title
    return text if has_heading else f"# {rendition.title}\n\n{text}"


def _converted(document: Exchange) -> str:
    main = main_content(parse_dom(decoded_text(document)))
    if main is None:
        return ""
    for link in main.css("a[href]"):
        link.attrs["href"] = resolve(link.attrs["href"] or "", document.url) or ""
    try:
        # Without pictures: whatever shows this would fetch them from the live web.
        return markdownify(main.html or "", heading_style="atx", strip=["img", "video"]).strip()
    except RecursionError:
        return ""
