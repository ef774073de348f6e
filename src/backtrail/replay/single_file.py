"""A visit as one HTML file that has no scripts and opens offline."""

import re
import secrets
import threading
from contextlib import suppress
from html import escape
from urllib.parse import quote, urldefrag

from selectolax.lexbor import LexborHTMLParser, LexborNode

from backtrail.errors import BacktrailError, LimitError
from backtrail.ingest.documents import document_ids, read_document, shown_document
from backtrail.page.dom import base_url, parse_dom
from backtrail.page.model import Rendition
from backtrail.page.parse import parse_page
from backtrail.page.parsed import ParsedPage
from backtrail.page.urls import resolve, resource_key
from backtrail.replay.flattening import rename_shadow_roots
from backtrail.replay.inlining import Inliner, inert
from backtrail.replay.links import is_route
from backtrail.store.archive import Archive
from backtrail.store.bodies import decoded_text
from backtrail.store.entries import Visit
from backtrail.store.pages import HTML_TYPES, PDF_TYPE
from backtrail.ui.times import iso

MAX_BYTES = 256 * 2**20
_DEEPEST_FRAME = 3
_PLACEHOLDER_LENGTH = 400  # characters that scripts may take away
_MOST_RUNS = 2000
_ONE_RENDERER = threading.Lock()
POLICY = (
    "default-src 'none'; style-src 'unsafe-inline' data:; img-src data:; font-src data:; "
    "media-src data:; base-uri 'none'; form-action 'none'"
)


def as_single_file(archive: Archive, visit: Visit, rendition: Rendition) -> str:
    html = as_seen(archive, visit) if visit.media_type in HTML_TYPES else as_text(rendition)
    inliner = Inliner(archive, visit, MAX_BYTES)
    doctype, markup = inlined(inliner, html, visit.url)
    if inliner.is_exhausted:
        raise LimitError("This page has too much to fit into one HTML file. Export it as .wacz.")
    # Importers, ours included, take the address from this comment.
    origin = f"<!-- saved from url=({len(visit.url):04}){visit.url.replace('>', '%3E')} -->"
    head = (
        '<meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">'
        '<meta name="referrer" content="no-referrer">'
        '<meta http-equiv="x-dns-prefetch-control" content="off">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<meta name="dcterms.date" content="{iso(visit.time)}">'
        f'<link rel="canonical" href="{escape(visit.url)}">'
    )
    # Ahead of all that the page wrote. Its own <html> tag still gives the root its attributes.
    return f"{doctype}{head}\n{origin}\n{markup}"


def as_seen(archive: Archive, visit: Visit) -> str:
    """A visit's HTML after its scripts ran, or as sent if they took text away, like a paywall."""
    shown = shown_document(archive, visit)
    if shown.id != visit.id or not shown.page.dom.css_first("script:not([type*=json])"):
        return shown.page.html
    with suppress(BacktrailError):
        if snapshots := document_ids(archive, visit)[1:]:
            later = read_document(archive, visit, snapshots[0])
        else:
            later = ParsedPage(visit.url, rendered_markup(archive, visit, visit.url))
        if later.html and not _has_lost_text(shown.page, later):
            return later.html
    return shown.page.html


def rendered_markup(archive: Archive, visit: Visit, url: str) -> str:
    """The page at `url` as the visit's scripts draw it offline; empty if they cannot."""
    from backtrail.replay.renderer import Renderer  # slow to import

    with _ONE_RENDERER, Renderer(archive) as renderer:
        return renderer.markup(visit, url)


def _has_lost_text(sent: ParsedPage, later: ParsedPage) -> bool:
    """Whether scripts took away more content than they added. Moved text is not lost."""
    before, after = ("".join(run.text for run in page.runs) for page in (sent, later))
    lost = sum(run.size for run in sent.content[:_MOST_RUNS] if run.text not in after)
    added = sum(run.size for run in later.content[:_MOST_RUNS] if run.text not in before)
    return lost > added + _PLACEHOLDER_LENGTH


def as_text(rendition: Rendition) -> str:
    """A plain HTML page with a rendition's text."""
    style = "body{max-width:45em;margin:2em auto;padding:0 1em;white-space:pre-wrap}"
    paragraphs = "".join(f"<p>{escape(block.text)}</p>" for block in rendition.blocks)
    return (
        f"<!doctype html><title>{escape(rendition.title)}</title><style>{style}</style>{paragraphs}"
    )


def inlined(
    inliner: Inliner, html: str, url: str, follow_url: str = "", depth: int = 0
) -> tuple[str, str]:
    """The doctype and markup, with files inlined. Links lead to `follow_url` + their address."""
    shadow = f"shadow-{secrets.token_hex(8)}"
    dom = parse_dom(rename_shadow_roots(shadow, html))
    base = base_url(dom, url)
    for field in dom.css("input[type=hidden i]"):  # they hold the reader's tokens
        field.decompose()
    _inline_symbols(inliner, dom, base)
    inliner.inline(dom, base)
    for player in dom.css("audio,video"):
        sources = (each.attributes.get("src") or "" for each in player.css("[src]"))
        files = (inliner.file(source, base, player.tag or "") for source in sources)
        player.attrs["src"] = next(filter(None, files), "data:,")
    for plugin in reversed(dom.css("embed,object")):
        _frame_pdf(plugin)
    for frame in dom.css("iframe"):
        _inline_frame(inliner, frame, base, follow_url, depth)
    for link in dom.css("a[href]"):
        target, fragment = urldefrag(resolve(link.attributes["href"] or "", base) or "")
        is_jump = fragment and resource_key(target) == resource_key(url)
        address = target + (f"#{fragment}" if fragment else "")
        if is_jump and not is_route(address):
            address, link.attrs["target"] = f"#{fragment}", "_self"
        elif follow_url and target:
            address, link.attrs["target"] = follow_url + quote(address, safe=""), "_top"
        link.attrs["href"] = address
    doctype, markup = inert(dom, keep_links=True)
    markup = markup.replace(f"<{shadow}>", "<template shadowrootmode=open>")
    return doctype, markup.replace(f"</{shadow}>", "</template>")


def _frame_pdf(plugin: LexborNode) -> None:
    """Replace a PDF plug-in, which may not load, with a frame that can show its text."""
    attributes = plugin.attributes
    source = attributes.get("src") or attributes.get("data") or ""
    if attributes.get("type") == PDF_TYPE or re.search(r"(?i)\.pdf($|[?#])", source):
        frame = parse_dom("<iframe></iframe>").css("iframe")[0]
        for name in {"id", "class", "style", "width", "height"} & attributes.keys():
            frame.attrs[name] = attributes[name] or ""
        frame.attrs["src"] = source
        plugin.replace_with(frame)


def _inline_frame(
    inliner: Inliner, frame: LexborNode, base: str, follow_url: str, depth: int
) -> None:
    """Put a frame's document in `srcdoc`. One that was not recorded stays, to keep its room."""
    html = frame.attributes.get("srcdoc") or ""
    recorded = inliner.recorded(frame.attributes.get("src") or "", base, "iframe")
    if not html and recorded and recorded.media_type in HTML_TYPES:
        html, base = decoded_text(recorded), recorded.url
    frame.attrs["sandbox"] = frame.attrs["srcdoc"] = ""
    if not html and recorded and recorded.media_type == PDF_TYPE:
        with suppress(BacktrailError):
            html = as_text(parse_page(recorded.url, PDF_TYPE, recorded.body))
    if html and depth < _DEEPEST_FRAME:
        with suppress(LimitError):
            frame.attrs["srcdoc"] = "".join(inlined(inliner, html, base, follow_url, depth + 1))


def _inline_symbols(inliner: Inliner, dom: LexborHTMLParser, base: str) -> None:
    """Copy each SVG sprite file into the page: browsers take no symbol from a `data:` address."""
    sprites: dict[str, None] = {}
    for use in dom.css("use"):
        for name in {"href", "xlink:href"} & use.attributes.keys():
            reference, symbol = urldefrag(use.attributes[name] or "")
            use.attrs[name] = f"#{symbol}"
            sprites[reference] = None
    for reference in sprites:
        recorded = inliner.recorded(reference, base, "image")
        sprite = recorded and parse_dom(decoded_text(recorded)).css_first("svg")
        if sprite and dom.body:
            sprite.attrs["style"] = "position:absolute;width:0;height:0"
            dom.body.insert_child(sprite)
