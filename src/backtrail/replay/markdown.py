"""A visit's main content as Markdown."""

import re

from markdownify import MarkdownConverter

from backtrail.ingest.documents import shown_document
from backtrail.page.model import Rendition, Role
from backtrail.page.parsed import ParsedPage
from backtrail.page.urls import resolve
from backtrail.replay.article import main_content
from backtrail.store.archive import Archive
from backtrail.store.entries import Visit
from backtrail.store.pages import HTML_TYPES

# What would make a page's text a tag, a link, code, a comment or a formula. Obsidian has the most.
_SYNTAX = re.compile(
    r"[\\`]|<(?=[A-Za-z/!?%])|\[(?=\[)|\](?=[(\[:])|(?<=%)%|(?<==)=|(?<![^\s])#(?=\w)"
)


def escaped(text: str) -> str:
    """Text that stays text in Markdown."""
    return _SYNTAX.sub(r"\\\g<0>", text)


class _Converter(MarkdownConverter):
    def escape(self, text: str, parent_tags: set[str]) -> str:
        return str(super().escape(escaped(text), parent_tags))  # type: ignore[misc]


def as_markdown(archive: Archive, visit: Visit, rendition: Rendition) -> str:
    lines = [block.text for block in rendition.blocks if block.role is Role.CONTENT]
    plain = "\n\n".join(lines or [block.text for block in rendition.blocks])
    is_html = visit.media_type in HTML_TYPES
    marked = _converted(shown_document(archive, visit).page) if is_html else ""
    # Without a snapshot, what scripts drew is only in the blocks of a rendered page.
    text = marked if len(marked) * 2 > len(plain) else escaped(plain)
    has_heading = text.startswith("# ") or not rendition.title
    return text if has_heading else f"# {escaped(rendition.title)}\n\n{text}"


def _converted(page: ParsedPage) -> str:
    main = main_content(page.dom)
    if main is None:
        return ""
    for link in main.css("a[href]"):
        link.attrs["href"] = resolve(link.attrs["href"] or "", page.base_url) or ""
    try:
        # Without pictures: whatever shows this would fetch them from the live web.
        return (
            _Converter(heading_style="atx", strip=["img", "video"]).convert(main.html or "").strip()
        )
    except RecursionError:
        return ""
