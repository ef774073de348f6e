"""A page's bytes to its rendition."""

import re

from selectolax.lexbor import LexborHTMLParser

from backtrail.page.dom import base_url, parse_dom
from backtrail.page.limits import check_length
from backtrail.page.markup import read_outline
from backtrail.page.model import Block, Rendition, Role
from backtrail.page.outline import MAX_TITLE_LENGTH, Part, tidy
from backtrail.page.pagers import next_page
from backtrail.page.plain import paragraph_blocks
from backtrail.page.resources import embedded
from backtrail.page.roles import settle_roles
from backtrail.page.segment import segment_outline
from backtrail.page.tags import RAW_TEXT
from backtrail.page.text import decode_text

_NOTICE_LENGTH = 400  # no more only asks for JavaScript, or says that a page has moved
_REFRESH = re.compile(r"\s*[01](\.\d*)?\s*[;,]\s*\S")
_EMPTY_RAW_TEXT = re.compile(rf"<({'|'.join(sorted(RAW_TEXT))})(\s[^<>]*)?/>")
_LANGUAGE = re.compile(r"\s*([A-Za-z]{2,3})(?![A-Za-z])")


def parse_page(url: str, content_type: str, body: bytes) -> Rendition:
    """Reads HTML, PDF or plain text. Raises LimitError, or BacktrailError for an unreadable PDF."""
    media_type = content_type.partition(";")[0].strip().lower()
    if media_type.endswith("pdf") or body.startswith(b"%PDF-"):
        from backtrail.page.pdf import read_pdf  # slow to import, and seldom needed

        title, language, blocks = read_pdf(body)
        return Rendition(_title(title, blocks), tuple(blocks), language=_primary(language))
    text = decode_text(body, content_type)
    if "xhtml" in media_type:  # HTML would take all that follows `<title/>` for its text
        text = _EMPTY_RAW_TEXT.sub(r"<\1\2></\1>", text)
    if "html" in media_type or (not media_type and text.lstrip().startswith("<")):
        return _parse_html(url, text)
    check_length(text)
    blocks = paragraph_blocks(text)
    return Rendition(_title("", blocks), tuple(blocks))


def _parse_html(url: str, html: str) -> Rendition:
    tree = parse_dom(html)
    base = base_url(tree, url)
    outline = _outline(tree)
    resources, frames = embedded(tree, base)
    for fragment in tree.template_fragments():
        resources += embedded(fragment, base)[0]
    blocks = segment_outline([outline])
    if fallback := "".join(node.text() for node in tree.tags("noscript")):
        # Lazy images are here, and on some sites that scripts draw, so is all the text.
        scriptless = parse_dom(fallback)
        resources += embedded(scriptless, base)[0]
        if (spare := _outline(scriptless)).size > max(outline.size, _NOTICE_LENGTH):
            blocks += segment_outline([spare])
    return Rendition(
        title=_title(_declared_title(tree), blocks),
        blocks=tuple(blocks),
        language=_primary(_declared_language(tree)),
        next_url=next_page(tree, url, base),
        resources=tuple(dict.fromkeys(resources)),
        frames=tuple(frames),
        is_redirect=outline.size < _NOTICE_LENGTH and _refreshes_elsewhere(tree),
    )


def _refreshes_elsewhere(tree: LexborHTMLParser) -> bool:
    return bool(_REFRESH.match(_attribute(tree, 'meta[http-equiv="refresh" i]', "content")))


def _outline(tree: LexborHTMLParser) -> Part:
    outline = read_outline(tree.body) if tree.body else Part("body")
    settle_roles(outline)
    return outline


def _declared_title(tree: LexborHTMLParser) -> str:
    element = tree.css_first("title:not(svg *)")
    if title := tidy(element.text()) if element else "":
        return title
    heading = tree.css_first("h1")
    return tidy(
        _attribute(tree, "meta[property='og:title']", "content")
        or (heading.text() if heading else "")
    )


def _title(declared: str, blocks: list[Block]) -> str:
    first = next((block.text for block in blocks if block.role is Role.CONTENT), "")
    return (declared or first.partition("\n")[0])[:MAX_TITLE_LENGTH].rstrip()


def _declared_language(tree: LexborHTMLParser) -> str:
    root = tree.root.attributes if tree.root else {}
    return (
        root.get("lang")
        or root.get("xml:lang")
        or _attribute(tree, "meta[http-equiv=content-language i]", "content")
    )


def _primary(language: str) -> str:
    return match[1].lower() if (match := _LANGUAGE.match(language)) else ""


def _attribute(tree: LexborHTMLParser, selector: str, name: str) -> str:
    element = tree.css_first(selector)
    return (element.attributes.get(name) or "") if element else ""
