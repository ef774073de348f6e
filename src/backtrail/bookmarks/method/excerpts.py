"""Cuts a part out of its page as small HTML, with absolute addresses and safe to show anywhere."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from html import escape
from itertools import groupby

import nh3
from selectolax.lexbor import LexborNode

from backtrail.bookmarks.method.tree import Node, destination
from backtrail.page.dom import parse_dom
from backtrail.page.markup import read_outline
from backtrail.page.outline import tidy
from backtrail.page.parsed import label_of, text_of
from backtrail.page.tags import HEADINGS, PREFORMATTED, TABLE_PARTS, UNSHOWN
from backtrail.page.urls import host_of, resolve

# What an element means nothing without.
_CONTEXT = (TABLE_PARTS - {"td", "th"}) | {"dl", "ol", "pre", "ul"}
_LAYOUT = "address article aside details footer form header main nav section summary"
_TAGS = nh3.ALLOWED_TAGS - {"area", "center", "map", "rp"} | {"tfoot", *_LAYOUT.split()}
_ATTRIBUTES = {
    "*": {"dir", "lang"},
    "a": {"href"},
    "img": {"alt", "src"},
    "ol": {"reversed", "start"},
    "td": {"colspan", "rowspan"},
    "th": {"colspan", "rowspan", "scope"},
}
_ARRANGING = "div,span,p,li,ul,ol,figure,a,i," + ",".join([*_LAYOUT.split(), *sorted(HEADINGS)])


@dataclass(frozen=True, slots=True)
class Excerpt:
    html: str
    text: str
    links: dict[str, str]  # the text of each, by address


def cut_out(nodes: list[Node]) -> str:
    """The nodes' markup, wrapped in the lists, tables and links that they were in."""
    pieces = []
    for parent, siblings in groupby(nodes, key=lambda node: node.parent):
        markup = " ".join(node.element.html or "" for node in siblings)
        holder = parent.elements[0] if parent else None
        while holder and holder.tag in _CONTEXT:
            markup = f"<{holder.tag}>{markup}</{holder.tag}>"
            holder = holder.parent
        if parent and parent.link:
            markup = f'<a href="{escape(parent.link)}">{markup}</a>'
        pieces.append(markup)
    return "\n".join(pieces)


def excerpt_of(
    markup: str, base_url: str, choose_pictures: Callable[[LexborNode], None]
) -> Excerpt:
    """Sanitise markup. `choose_pictures` sets each picture's `src`, or removes the picture."""

    def absolute(tag: str, name: str, value: str) -> str | None:
        return resolve(value, base_url) if name in ("href", "src") else value

    body = _body(markup)
    _name_links(body, base_url)
    choose_pictures(body)
    _drop_empty(body)
    html = nh3.clean(
        body.html or "",
        tags=_TAGS,
        clean_content_tags=set(UNSHOWN - {"noscript"} | {"select", "svg", "textarea"}),
        attributes=_ATTRIBUTES,
        attribute_filter=absolute,
        link_rel="noreferrer",
    )
    if not body.css_first(",".join(PREFORMATTED)):
        html = re.sub(r"[ \t\r\n]+", " ", html).strip()
    text = text_of(read_outline(_body(html)))
    return Excerpt(html, text, _link_texts(body, base_url))


def _body(markup: str) -> LexborNode:
    body = parse_dom(f"<body>{markup}", scripting=False).body
    assert body is not None
    for unshown in reversed(body.css("script,style,svg,template")):
        unshown.decompose()
    return body


def _link_texts(body: LexborNode, base_url: str) -> dict[str, str]:
    """The longest link text for each address that is linked to."""
    texts: dict[str, str] = {}
    for link in body.css("a[href]"):
        if url := destination(link.attrs.get("href") or "", base_url):
            heading = link.css_first(",".join(HEADINGS)) or link
            texts[url] = max(texts.get(url, ""), tidy(heading.text(separator=" ")), key=len)
    return texts


def _name_links(body: LexborNode, base_url: str) -> None:
    """Give text to links that have none, such as a picture or a pane laid over a teaser."""
    texts = _link_texts(body, base_url)
    for link in body.css("a[href]"):
        url = destination(link.attrs.get("href") or "", base_url)
        if url and not texts[url]:
            texts[url] = label_of(link) or host_of(url)
            link.insert_child(texts[url])
    for picture in body.css("img") if texts else ():
        picture.attrs["alt"] = ""  # beside a teaser's words it only repeats them


def _drop_empty(body: LexborNode) -> None:
    for element in reversed(body.css(f"source,picture,{_ARRANGING}")):
        children = element.iter(include_text=True)
        if not any(each.is_element_node or (each.text_content or "").strip() for each in children):
            element.replace_with(" ")
