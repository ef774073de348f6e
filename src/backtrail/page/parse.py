"""A page's bytes to its rendition."""

import re
from urllib.parse import unquote, urlsplit

from backtrail.page.limits import check_length
from backtrail.page.model import Block, Rendition, Role
from backtrail.page.outline import MAX_TITLE_LENGTH, tidy
from backtrail.page.pagers import next_page
from backtrail.page.parsed import ParsedPage, primary_subtag, text_of
from backtrail.page.plain import json_text, paragraph_blocks
from backtrail.page.resources import embedded
from backtrail.page.segment import segment_outline
from backtrail.page.tags import RAW_TEXT
from backtrail.page.text import decode_text

_NOTICE_LENGTH = 400  # no more only asks for JavaScript, or says that a page has moved
_MAX_WRITTEN_FRAMES = 100
_REFRESH = re.compile(r"\s*[01](\.\d*)?\s*[;,]\s*\S")
_EMPTY_RAW_TEXT = re.compile(rf"<({'|'.join(sorted(RAW_TEXT))})(\s[^<>]*)?/>")


def parse_page(url: str, content_type: str, body: bytes) -> Rendition:
    """Reads HTML, PDF, JSON or text. Raises LimitError, or BacktrailError for an unreadable PDF."""
    media_type = content_type.partition(";")[0].strip().lower()
    if media_type.endswith("pdf") or body.startswith(b"%PDF-"):
        from backtrail.page.pdf import read_pdf  # slow to import, and seldom needed

        title, language, blocks = read_pdf(body)
        return Rendition(_title(title, blocks), tuple(blocks), language=primary_subtag(language))
    text = decode_text(body, content_type)
    if "html" in media_type or (not media_type and text.lstrip().startswith("<")):
        return rendition_of(parse_html(url, content_type, text))
    check_length(text)
    if media_type.endswith("json"):
        name = unquote(urlsplit(url).path).rstrip("/").rpartition("/")[2]
        blocks = paragraph_blocks(json_text(text))
        return Rendition(_title(tidy(name), blocks), tuple(blocks))
    blocks = paragraph_blocks(text)
    return Rendition(_title("", blocks), tuple(blocks))


def parse_html(url: str, content_type: str, html: str) -> ParsedPage:
    if "xhtml" in content_type.lower():  # HTML would take all that follows `<title/>` for its text
        html = _EMPTY_RAW_TEXT.sub(r"<\1\2></\1>", html)
    return ParsedPage(url, html)


def rendition_of(page: ParsedPage) -> Rendition:
    tree, base, outline = page.dom, page.base_url, page.outline
    resources, frames = embedded(tree, base)
    for fragment in tree.template_fragments():
        resources += embedded(fragment, base)[0]
    blocks = segment_outline([outline])
    if fallback := "".join(node.text() for node in tree.tags("noscript")):
        # Lazy images are here, and on some sites that scripts draw, so is all the text.
        scriptless = ParsedPage(page.url, fallback)
        resources += embedded(scriptless.dom, base)[0]
        if _stands_in_for(page, scriptless):
            blocks += segment_outline([scriptless.outline])
    for frame in tree.tags("iframe")[:_MAX_WRITTEN_FRAMES]:
        if markup := frame.attributes.get("srcdoc"):
            blocks += segment_outline([ParsedPage(page.url, markup).outline])
    refresh = page.meta('meta[http-equiv="refresh" i]') if outline.size < _NOTICE_LENGTH else ""
    return Rendition(
        title=_title(page.title, blocks),
        blocks=tuple(blocks),
        language=page.language,
        next_url=next_page(tree, page.url, base),
        resources=tuple(dict.fromkeys(resources)),
        frames=tuple(frames),
        is_redirect=bool(_REFRESH.match(refresh)),
        description=page.description,
    )


def _stands_in_for(page: ParsedPage, scriptless: ParsedPage) -> bool:
    """Whether `<noscript>` has the page's text, and not just a request to turn scripts on."""
    size = scriptless.outline.size
    is_notice = size <= _NOTICE_LENGTH and "script" in text_of(scriptless.outline).lower()
    return size > 0 and not is_notice and size > sum(run.size for run in page.content)


def _title(declared: str, blocks: list[Block]) -> str:
    first = next((block.text for block in blocks if block.role is Role.CONTENT), "")
    return (declared or first.partition("\n")[0])[:MAX_TITLE_LENGTH].rstrip()
