"""The thin copy of a visit: all its text and its main pictures, in one small document."""

import base64
import io
import re
from contextlib import suppress
from html import escape

from PIL import Image, ImageOps
from selectolax.lexbor import LexborHTMLParser, LexborNode

from backtrail.page.dom import parse_dom
from backtrail.page.parse import parse_page
from backtrail.page.parsed import ParsedPage
from backtrail.page.quotes import folded
from backtrail.page.urls import resolve
from backtrail.page.words import words_of
from backtrail.replay.article import main_content, picture_sources
from backtrail.replay.matching import Matcher
from backtrail.store.entries import Visit

THIN_TYPE = "text/html; charset=utf-8"
MAX_PICTURES = 12
_PICTURE_BOX = (720, 1440)
_QUALITY = 50
_SMALLEST_SIDE = 64  # anything less is an icon
_MAX_PIXELS = 50_000_000
_MAX_SVG_BYTES = 64 * 1024
_UNREAD = (
    "script,style,link,noscript,template,svg,iframe,frame,embed,object,audio,video,canvas,source,"
    "input,base,title,meta:not([name=description],[property='og:title'],[property='og:description'])"
)
# Beside what shows, those by which blocks get their roles and bookmarks find their parts.
_KEPT_ATTRIBUTES = {
    *("alt", "aria-hidden", "aria-label", "class", "colspan", "content", "dir", "hidden", "href"),
    *("id", "itemprop", "lang", "name", "open", "property", "rel", "role", "rowspan", "start"),
}
_HIDDEN = re.compile(r"display\s*:\s*none", re.IGNORECASE)
_SHADOW_ROOT = re.compile(r"<template shadowrootmode[^<>]*>")
_NUMBER, _MAIN = "data-number", "data-main"
# The main content comes first, and the menus follow it in small type.
_STYLE = (
    "body{max-width:44rem;margin:2rem auto;padding:0 1rem;font:.8rem/1.5 sans-serif;color:#555}"
    f":has([{_MAIN}]){{display:flex;flex-direction:column}}:has([{_MAIN}]),[{_MAIN}]{{order:-1}}"
    f"[{_MAIN}]{{margin-bottom:4rem;font:1.1rem/1.6 Georgia,serif;color:#111}}"
    "img{max-width:100%}img:not([src]){display:none}pre{overflow:auto}"
)


def thin_copy(matcher: Matcher, visit: Visit, html: str, texts: list[str]) -> bytes:
    """Build a visit's thin copy from `html`, the page as it was shown.

    The first of `texts` is the title. Any of their lines that the copy lacks is added at its end.
    """
    page = ParsedPage(visit.url, _SHADOW_ROOT.sub("", html))
    dom = page.dom
    for number, element in enumerate(dom.css("*")):
        element.attrs[_NUMBER] = str(number)
    main = main_content(parse_dom(dom.html or ""))  # of a copy, since this cuts the tree down
    main_number = main.attributes.get(_NUMBER) if main else None
    pictures: dict[str | None, str] = {}
    for picture in main.css("img") if main else ():
        if len(pictures) < MAX_PICTURES and (
            small := _picture_data_url(matcher, picture, page.base_url)
        ):
            pictures[picture.attributes.get(_NUMBER)] = small
    _strip(dom, main_number, pictures)
    base = f'<base href="{escape(page.base_url)}">' * (page.base_url != visit.url)
    root = (dom.root.html if dom.root else None) or ""
    head = f'<meta charset="utf-8"><title>{escape(texts[0])}</title>{base}<style>{_STYLE}</style>'
    thin = f"<!doctype html>{head}{root}"
    rest = "".join(f"<p>{escape(line)}</p>" for line in _missing_lines(visit, thin, texts))
    return (thin + (f"<section>{rest}</section>" if rest else "")).encode(errors="replace")


def _strip(dom: LexborHTMLParser, main_number: str | None, pictures: dict[str | None, str]) -> None:
    unread = dom.css(_UNREAD)
    for element in reversed(unread):
        element.decompose()
    for comment in (
        [node for node in dom.root.traverse(True) if node.is_comment_node] if dom.root else ()
    ):
        comment.decompose()
    for element in dom.css("*"):
        attributes = element.attributes
        for name in attributes.keys() - _KEPT_ATTRIBUTES:
            del element.attrs[name]
        if _HIDDEN.search(attributes.get("style") or ""):
            element.attrs["style"] = "display:none"
        if attributes.get(_NUMBER) == main_number:
            element.attrs[_MAIN] = ""
        if source := pictures.get(attributes.get(_NUMBER)):
            element.attrs["src"] = source


def _missing_lines(visit: Visit, thin: str, texts: list[str]) -> list[str]:
    """The lines of `texts` that the thin copy lacks, such as a frame's or an old snapshot's."""
    kept = "\n".join(parse_page(visit.url, THIN_TYPE, thin.encode(errors="replace")).texts)
    words, whole = set(words_of(kept)), folded(kept)
    lines = dict.fromkeys(line for text in texts for line in text.split("\n"))
    known = set(kept.split("\n"))
    return [
        line
        for line in lines
        if line not in known and not (words.issuperset(words_of(line)) and folded(line) in whole)
    ]


def _picture_data_url(matcher: Matcher, picture: LexborNode, base: str) -> str:
    """A picture, shrunk, as a `data:` address; empty for an icon or one that was not recorded."""
    for source in picture_sources(picture):
        body, media_type = b"", ""
        if source.startswith("data:image/") and ";base64," in source:
            with suppress(ValueError):
                body = base64.b64decode(source.partition(",")[2])
        elif recorded := (url := resolve(source, base)) and matcher.load(url, "image"):
            body, media_type = recorded.body, recorded.media_type
        if media_type == "image/svg+xml" and len(body) <= _MAX_SVG_BYTES:
            return f"data:{media_type};base64,{base64.b64encode(body).decode()}"
        if small := small_webp(body):
            return f"data:image/webp;base64,{base64.b64encode(small).decode()}"
    return ""


def small_webp(body: bytes) -> bytes:
    """A picture as a small WebP; empty if it is an icon or cannot be read."""
    small = io.BytesIO()
    with suppress(OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        image = Image.open(io.BytesIO(body), formats=["JPEG", "PNG", "WEBP", "GIF", "AVIF"])
        if min(image.size) >= _SMALLEST_SIDE and image.width * image.height <= _MAX_PIXELS:
            image.draft(None, _PICTURE_BOX)
            upright = ImageOps.exif_transpose(image).convert("RGBA")
            upright.thumbnail(_PICTURE_BOX)
            upright.save(small, "WEBP", quality=_QUALITY)
    return small.getvalue()
