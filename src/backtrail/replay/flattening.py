"""Brings a page's shadow trees, frames and `<noscript>` fallbacks into its one tree."""

import re
from collections.abc import Callable
from contextlib import suppress

from selectolax.lexbor import LexborHTMLParser, LexborNode

from backtrail.errors import LimitError
from backtrail.page.dom import base_url, parse_dom
from backtrail.page.urls import resolve
from backtrail.replay.article import holds_any, is_lazy, picture_sources

_TEMPLATE_TAG = re.compile(r"<(/?)template\b([^<>]*)>", re.IGNORECASE)
_DEEPEST_FRAME = 3
_MOST_FRAMES = 150
_MOST_FALLBACKS = 1000


def rename_shadow_roots(name: str, html: str) -> str:
    """Rename shadow roots' `<template>` tags, since the parser hides a template's content."""
    are_shadow_roots: list[bool] = []

    def renamed(tag: re.Match[str]) -> str:
        if tag[1]:
            return f"</{name}>" if are_shadow_roots and are_shadow_roots.pop() else tag[0]
        are_shadow_roots.append("shadowroot" in tag[2].lower())
        return f"<{name}>" if are_shadow_roots[-1] else tag[0]

    return _TEMPLATE_TAG.sub(renamed, html)


class Flattener:
    """Merges shadow trees into a page, and frames and fallbacks that have a `wanted` line.

    `load` gives the final address and the markup of a recorded frame.
    """

    def __init__(self, wanted: set[str], load: Callable[[str], tuple[str, str] | None]) -> None:
        self._wanted = wanted
        self._load = load
        self._frames_left = _MOST_FRAMES

    def flatten(self, html: str, url: str, depth: int = 0) -> LexborHTMLParser:
        tree = parse_dom(rename_shadow_roots("shadow-root", html))
        base = base_url(tree, url)
        if frames := tree.css("frame"):
            tree = parse_dom("".join(f"<i{(frame.html or '')[1:]}</iframe>" for frame in frames))
        for fallback in tree.css("body noscript")[:_MOST_FALLBACKS]:
            with suppress(LimitError):
                self._inline_noscript(fallback)
        for frame in tree.css("iframe") if depth < _DEEPEST_FRAME else ():
            with suppress(LimitError):
                self._inline_frame(frame, base, depth)
        if depth:
            _make_absolute(tree, base)
        return tree

    def _inline_noscript(self, noscript: LexborNode) -> None:
        """Bring in a `<noscript>`'s content if it has a wanted line, or else its pictures."""
        body = parse_dom(f"<body>{noscript.text()}").body
        if body and holds_any(body, self._wanted):
            replace_with_content(noscript, body)
            return
        neighbours = [each for each in _neighbours(noscript) if each.tag == "img"]
        for picture in body.css("img") if body else ():
            source = next(picture_sources(picture), "")
            if any(source in picture_sources(each) for each in neighbours):
                continue
            if twin := next(filter(is_lazy, neighbours), None):
                twin.attrs["data-fallback-src"] = source
                neighbours.remove(twin)
            else:
                noscript.insert_before(picture)

    def _inline_frame(self, frame: LexborNode, base: str, depth: int) -> None:
        """Replace a frame with its content, if that has a wanted line."""
        self._frames_left -= 1
        if self._frames_left < 0:
            return
        url, html = base, frame.attributes.get("srcdoc")
        if not html and (source := resolve(frame.attributes.get("src") or "about:blank", base)):
            url, html = self._load(source) or (base, "")
        body = self.flatten(html, url, depth + 1).body if html else None
        if body and holds_any(body, self._wanted):
            replace_with_content(frame, body)


def _neighbours(node: LexborNode) -> list[LexborNode]:
    found = []
    for side in ("prev", "next"):
        sibling = getattr(node, side)
        if sibling and sibling.is_text_node:
            sibling = getattr(sibling, side)
        found += [sibling] if sibling else []
    return found


def replace_with_content(element: LexborNode, source: LexborNode) -> None:
    """Replace `element` with a `<div>` that has the children of `source`."""
    holder = parse_dom("<div></div>").css("div")[0]
    for child in list(source.iter(include_text=True)):
        holder.insert_child(child)
    element.replace_with(holder)


def _make_absolute(tree: LexborHTMLParser, base: str) -> None:
    for link in tree.css("a[href]"):
        link.attrs["href"] = resolve(link.attributes["href"] or "", base) or ""
    for picture in tree.css("img"):
        sources = [resolve(each, base) or each for each in picture_sources(picture)]
        for name in picture.attributes.keys() - {"alt", "width", "height"}:
            del picture.attrs[name]
        for number, source in enumerate(sources):
            picture.attrs[f"data-{number}-src"] = source
