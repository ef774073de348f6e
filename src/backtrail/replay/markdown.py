"""A visit's main content as Markdown."""

import re
from typing import Any
from urllib.parse import quote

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
# A piece of text may end where the next begins, so its last character counts as followed by any.
_SYNTAX = re.compile(
    r"[\\`\[\]]|(?<=\])\(|^\(|!(?=\s*$)|&(?=#?\w+;|#?\w*$)|(?<=~)~|(?<=%)%|(?<==)=|(?<![^\s])#(?=\w)"
)
_SAFE_IN_LINK = "/:?#@!$&*+,;=%"
_CODE = re.compile(r"\\.|(?P<fence>`++).*?(?P=fence)", re.DOTALL)
_TAG_START = re.compile(r"<(?![\s\d=])")
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# Within anything else, a code block would not start a line, and so be none.
_BLOCKS = frozenset(
    {"[document]", "html", "body", "main", "article", "section", "div", "figure", "details", "dl"}
    | {"dd", "ul", "ol", "li", "blockquote", "form", "header", "footer", "aside", "center", "span"}
)


def escaped(text: str) -> str:
    """Text that stays text in Markdown, in HTML and in a terminal."""
    return _TAG_START.sub("&lt;", _SYNTAX.sub(r"\\\g<0>", _CONTROLS.sub("", text)))


class _Converter(MarkdownConverter):
    """Code is not escaped, so these make sure that it cannot end its span or block."""

    def escape(self, text: str, parent_tags: set[str]) -> str:
        return str(super().escape(escaped(text), parent_tags))  # type: ignore[misc]

    def convert_a(self, link: Any, text: str, parent_tags: set[str]) -> str:
        href, label = quote(link.get("href") or "", safe=_SAFE_IN_LINK), " ".join(text.split())
        if not (href and label) or parent_tags & {"_noformat", "a"}:
            return text
        return f"{' ' * text[0].isspace()}[{label}]({href}){' ' * text[-1].isspace()}"

    def convert_code(self, code: Any, _: str, parent_tags: set[str]) -> str:
        text = _CONTROLS.sub("", code.get_text())
        if "_noformat" in parent_tags or not (words := " ".join(text.split())):
            return text
        is_safe = not re.search(r"[`|]" if "table" in parent_tags else "`", words)
        span = f"`{words}`" if is_safe else self.escape(words, parent_tags)
        return f"{' ' * text[0].isspace()}{span}{' ' * text[-1].isspace()}"

    convert_kbd = convert_samp = convert_code

    def convert_pre(self, code: Any, text: str, parent_tags: set[str]) -> str:
        if not all(tag in _BLOCKS or "-" in tag for tag in parent_tags):
            return self.convert_code(code, text, parent_tags)
        text = _CONTROLS.sub("", text).strip("\n")
        fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
        return f"\n\n{fence}\n{text}\n{fence}\n\n" if text.strip() else ""

    def convert_dd(self, _: Any, text: str, parent_tags: set[str]) -> str:
        """CommonMark has no definition lists."""
        return f" {text} " if "_inline" in parent_tags else f"\n\n{text.strip()}\n\n"


def as_markdown(archive: Archive, visit: Visit, rendition: Rendition) -> str:
    lines = [block.text for block in rendition.blocks if block.role is Role.CONTENT]
    plain = "\n\n".join(lines or [block.text for block in rendition.blocks])
    is_html = visit.media_type in HTML_TYPES
    marked = _converted(shown_document(archive, visit).page) if is_html else ""
    # Without a snapshot, what scripts drew is only in the blocks of a rendered page.
    text = marked if len(marked) * 2 > len(plain) else escaped(plain)
    has_heading = text.startswith("# ") or not rendition.title
    return text if has_heading else f"# {escaped(rendition.title)}\n\n{text}"


def part_of(markdown: str, start: int, end: int) -> str:
    """A slice in which code that the cuts divide is still no markup."""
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
