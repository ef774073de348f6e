"""A visit's main content as Markdown."""

import re
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from markdownify import MarkdownConverter
from selectolax.lexbor import LexborNode

from backtrail.page.dom import parse_dom
from backtrail.page.model import Rendition, Role
from backtrail.page.tags import CELLS
from backtrail.page.urls import resolve
from backtrail.replay.flattening import replace_with_content
from backtrail.replay.markdown_text import CONTROLS, escaped
from backtrail.replay.readable import REST_HEADING, readable
from backtrail.store.archive import Archive
from backtrail.store.entries import Visit
from backtrail.store.exchange import Source
from backtrail.store.pages import HTML_TYPES

_LIST_NUMBER = re.compile(r"^\s*\d+(?=[.)](?:\s|$))")
_COMMENT = re.compile(r"<!--\s*-->")  # React's, which cut a text into pieces
_OUTER_TABLE_PARTS = ", ".join(
    f"table:has(table){path}" for path in ("", " > *", " > * > tr", " > * > tr > *")
)
_SAFE_IN_LINK = "/:?#@!$&*+,;=%"
_CODE = re.compile(r"\\.|(?P<fence>`++).*?(?P=fence)", re.DOTALL)
# Within anything else, a code block would not start a line, and so be none.
_BLOCKS = frozenset(
    {"[document]", "html", "body", "main", "article", "section", "div", "figure", "details", "dl"}
    | {"dd", "ul", "ol", "li", "blockquote", "form", "header", "footer", "aside", "center", "span"}
)


class _Converter(MarkdownConverter):
    """Converts HTML to Markdown in which a page's text cannot become markup.

    Code is not escaped, so it is kept from ending its span or block.
    """

    def escape(self, text: str, parent_tags: set[str]) -> str:
        text = _LIST_NUMBER.sub(r"\g<0>\\", escaped(text))
        text = text.replace("|", "\\|") if "table" in parent_tags else text
        return str(super().escape(text, parent_tags))  # type: ignore[misc]

    def convert_a(self, link: Any, text: str, parent_tags: set[str]) -> str:
        href, label = quote(link.get("href") or "", safe=_SAFE_IN_LINK), " ".join(text.split())
        if not (href and label) or parent_tags & {"_noformat", "a"}:
            return text
        return f"{' ' * text[0].isspace()}[{label}]({href}){' ' * text[-1].isspace()}"

    def convert_code(self, code: Any, _: str, parent_tags: set[str]) -> str:
        text = CONTROLS.sub("", code.get_text())
        if "_noformat" in parent_tags or not (words := " ".join(text.split())):
            return text
        is_safe = not re.search(r"[`|]" if "table" in parent_tags else "`", words)
        span = f"`{words}`" if is_safe else self.escape(words, parent_tags)
        return f"{' ' * text[0].isspace()}{span}{' ' * text[-1].isspace()}"

    convert_kbd = convert_samp = convert_code

    def convert_pre(self, code: Any, text: str, parent_tags: set[str]) -> str:
        if not all(tag in _BLOCKS or "-" in tag for tag in parent_tags):
            return self.convert_code(code, text, parent_tags)
        text = CONTROLS.sub("", text).strip("\n")
        fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
        return f"\n\n{fence}\n{text}\n{fence}\n\n" if text.strip() else ""

    def convert_dd(self, _: Any, text: str, parent_tags: set[str]) -> str:
        """Write a definition as a paragraph, since CommonMark has no definition lists."""
        return f" {text} " if "_inline" in parent_tags else f"\n\n{text.strip()}\n\n"


def as_markdown(archive: Archive, visit: Visit, rendition: Rendition) -> str:
    text = ""
    if visit.media_type in HTML_TYPES and visit.source is not Source.HISTORY:
        page = readable(archive, visit, rendition)
        with suppress(RecursionError):
            rest = _converted(page.rest, page.base_url) if page.rest else ""
            text = _converted(page.main, page.base_url) + (
                rest and f"\n\n## {REST_HEADING}\n\n{rest}"
            )
    if not text:
        lines = [block.text for block in rendition.blocks if block.role is Role.CONTENT]
        text = escaped("\n\n".join(lines or [block.text for block in rendition.blocks]))
    has_heading = text.startswith("# ") or not rendition.title
    return text if has_heading else f"# {escaped(rendition.title)}\n\n{text}"


def slice_markdown(markdown: str, start: int, end: int) -> str:
    """Slice Markdown, escaping any code that a cut divides so that it does not become markup."""
    if start == 0 and end >= len(markdown):
        return markdown
    pieces, done = [], start
    for code in _CODE.finditer(markdown):
        is_divided = code.start() < start < code.end() or code.start() < end < code.end()
        if code["fence"] and is_divided:
            first, last = max(code.start(), start), min(code.end(), end)
            pieces += [markdown[done:first], escaped(markdown[first:last])]
            done = last
    is_mid_escape = (start - len(markdown[:start].rstrip("\\"))) % 2
    return "\\" * is_mid_escape + "".join([*pieces, markdown[done:end]])


def _converted(element: LexborNode, base_url: str) -> str:
    for link in element.css("a[href]"):
        link.attrs["href"] = resolve(link.attrs["href"] or "", base_url) or ""
    for part in reversed(element.css("rp, rt")):
        part.replace_with(f"({part.text()})" if part.tag == "rt" else "")
    # Markdown's tables cannot nest. An outer one is there for layout.
    for part in reversed(element.css(_OUTER_TABLE_PARTS)):
        replace_with_content(part, part)
    for table in element.css("table"):
        _widen_first_row(table)
    # Without pictures: whatever shows this would fetch them from the live web.
    converter = _Converter(heading_style="atx", strip=["img", "video"])
    return converter.convert(_COMMENT.sub("", element.html or "")).strip()


def _widen_first_row(table: LexborNode) -> None:
    """Pad a table's first row to the widest, since Markdown drops cells past its columns."""

    def width(row: LexborNode) -> int:
        spans = (cell.attributes.get("colspan") or "" for cell in row.iter() if cell.tag in CELLS)
        return sum(int(span) if re.fullmatch("[1-9][0-9]?", span) else 1 for span in spans)

    if rows := table.css("tr"):
        cell = parse_dom("<table><td>").css("td")[0]
        for _ in range(max(map(width, rows)) - width(rows[0])):
            rows[0].insert_child(cell)
