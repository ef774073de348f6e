"""The content of a visit that the reader view and Markdown show: all that search counts as such."""

from dataclasses import dataclass
from html import escape

from selectolax.lexbor import LexborNode

from backtrail.ingest.documents import Document, shown_document
from backtrail.page.dom import parse_dom
from backtrail.page.model import Rendition, Role
from backtrail.page.outline import tidy
from backtrail.replay.article import line_key, lines_of, split_main_content
from backtrail.replay.flattening import Flattener
from backtrail.replay.matching import Matcher
from backtrail.store.archive import Archive
from backtrail.store.bodies import decoded_text
from backtrail.store.entries import Visit
from backtrail.store.pages import HTML_TYPES

REST_HEADING = "Also on this page"

_PLACEHOLDER_LENGTH = 80  # as "Loading…" is
_MOST_SEARCHES = 2000


@dataclass(frozen=True, slots=True)
class Readable:
    title: str
    main: LexborNode
    rest: LexborNode | None  # content from elsewhere on the page, or from earlier in the visit
    base_url: str
    language: str


def readable(archive: Archive, visit: Visit, rendition: Rendition) -> Readable:
    """An HTML visit's content. Text that only its rendition has is added as paragraphs."""

    def load(url: str) -> tuple[str, str] | None:
        frame = matcher.load(url, "iframe")
        is_page = frame and frame.id != visit.id and frame.media_type in HTML_TYPES
        return (frame.url, decoded_text(frame)) if frame and is_page else None

    matcher, document = Matcher(archive, visit), shown_document(archive, visit)
    page, placeholder = document.page, _placeholder(document, rendition)
    lines = [line for line in content_lines(rendition) if line_key(line) not in placeholder]
    wanted = set(map(line_key, lines))
    tree = Flattener(wanted, load).flatten(page.html, visit.url)
    headings = (tidy(heading.text()) for heading in tree.css("h1")[:10])
    title = max((text for text in headings if text in rendition.title), key=len, default="")
    main, rest = split_main_content(tree, wanted)
    lacking = _lacking(lines, main, rest)
    # The markup may be newer than the rendition, and then has more to show than it lacks.
    is_shell = sum(map(len, lacking)) > max(sum(map(len, lines)) / 2, len(tidy(main.text())))
    if is_shell or (placeholder and page is document.sent):
        main, rest = _paragraphs(lines), _paragraphs([])
    elif lacking:
        rest.insert_child(_paragraphs(lacking))
    has_rest = bool(rest.text().strip())
    return Readable(
        title or rendition.title, main, rest if has_rest else None, page.base_url, page.language
    )


def content_lines(rendition: Rendition) -> list[str]:
    blocks = (block for block in rendition.blocks if block.role is Role.CONTENT)
    return [line for block in blocks for line in block.text.split("\n")]


def _placeholder(document: Document, rendition: Rendition) -> set[str]:
    """The line keys of text such as "Loading…" that a page's scripts later replaced."""
    sent = document.sent.content
    if rendition.kind == "parsed" or sum(run.size for run in sent) > _PLACEHOLDER_LENGTH:
        return set()
    if document.page is not document.sent:
        stayed = [run.text for run in document.page.runs]
    elif not (stayed := [block.text for block in rendition.blocks if block.box]):
        return set()
    return _keys([run.text for run in sent]) - _keys(stayed)


def _keys(texts: list[str]) -> set[str]:
    return {line_key(line) for text in texts for line in text.split("\n")}


def _lacking(lines: list[str], *roots: LexborNode) -> list[str]:
    """The lines that none of the elements has."""
    held = [key for root in roots for key in lines_of(root)]
    known, whole = set(held), "".join(held)
    absent = list(dict.fromkeys(line for line in lines if line_key(line) not in known))
    # A browser's layout may break the same text into other lines.
    searched, others = absent[:_MOST_SEARCHES], absent[_MOST_SEARCHES:]
    return [line for line in searched if line_key(line) not in whole] + others


def _paragraphs(lines: list[str]) -> LexborNode:
    return parse_dom("<div>" + "".join(f"<p>{escape(line)}</p>" for line in lines)).css("div")[0]
