"""Turns an archived page into one document that runs no scripts and makes no requests."""

import base64
import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from backtrail.errors import LimitError
from backtrail.page.dom import parse_dom
from backtrail.page.urls import resolve
from backtrail.replay.article import picture_sources
from backtrail.replay.matching import Matcher
from backtrail.store.archive import Archive
from backtrail.store.bodies import decoded_text
from backtrail.store.entries import Visit
from backtrail.store.exchange import Exchange

_ACTIVE = (
    "script,noscript,noembed,noframes,template,meta,base,frame,frameset,fencedframe,embed,"
    "param,source,track,animate,set,link:not([rel=stylesheet][href^='data:']),"
    "iframe:not([sandbox=''][srcdoc])"
)
_LOADING = ("src", "poster", "background")
_LINKING = ("href", "xlink:href", "srcset", "ping", "action", "formaction", "data", "autofocus")
_CSS_REFERENCE = re.compile(
    r"""(?P<import>@import\s*+)?
        (?: url\(\s*+ (?:"([^"\n]*+)"|'([^'\n]*+)'|([^\s"'()]*+)) \s*+\)
          | (?(import) (?:"([^"\n]*+)"|'([^'\n]*+)') | (?!)) )""",
    re.IGNORECASE | re.VERBOSE,
)
_MEDIA_TYPE = re.compile(r"[a-z]+/[a-z0-9.+-]+")
_MOST_FILES = 5_000
_DEEPEST_IMPORT = 6  # Sphinx's themes go four deep


def inert(dom: LexborHTMLParser, *, keep_links: bool = False) -> tuple[str, str]:
    """The doctype and markup, without anything that runs or loads.

    Markup can parse differently once written, so it is checked as written. With `keep_links`, links
    to absolute web addresses stay.
    """
    doctype = "<!doctype html>" if (dom.html or "").startswith("<!DOCTYPE") else ""
    _remove_active_content(dom, keep_links)
    for _ in range(3):
        html = (dom.root.html if dom.root else None) or ""
        dom = parse_dom(doctype + html)
        if not _remove_active_content(dom, keep_links):
            return doctype, html
    raise LimitError("This page's markup is too tangled to be shown safely without its scripts.")


def _remove_active_content(dom: LexborHTMLParser, keep_links: bool) -> bool:
    """Remove what runs or loads, and return whether there was any."""
    active = dom.css(_ACTIVE)
    for element in reversed(active):
        element.decompose()
    was_active = bool(active)
    for element in dom.css("*"):
        for name, value in element.attributes.items():
            if _is_active(element.tag, name, value or "", keep_links):
                was_active = True
                del element.attrs[name]
                if name == "href":
                    element.attrs[name] = "#-"  # it still looks like a link, and not a visited one
    return was_active


def _is_active(tag: str | None, name: str, value: str, keep_links: bool) -> bool:
    if name in _LOADING or (name.endswith("href") and tag in ("link", "image")):
        return tag == "iframe" or not value.startswith(("data:", "#"))
    if keep_links and (tag, name) == ("a", "href"):
        return not value.startswith(("#", "http://", "https://"))
    return name.startswith("on") or (name in _LINKING and not value.startswith("#"))


class Inliner:
    """Turns references into `data:` addresses of what the visit loaded, up to `most_bytes`."""

    def __init__(self, archive: Archive, visit: Visit, most_bytes: int) -> None:
        self._matcher = Matcher(archive, visit)
        self._bytes_left = most_bytes
        self._files_left = _MOST_FILES

    @property
    def is_exhausted(self) -> bool:
        """Whether files were left out."""
        return self._files_left <= 0 or self._bytes_left <= 0

    def inline(self, dom: LexborHTMLParser, base_url: str) -> None:
        """Inline a document's style sheets, fonts and pictures."""
        for element in dom.css("link[rel~=stylesheet i]:not([rel~=alternate i]),link[as=style]"):
            sheet = self._sheet(element.attrs.get("href") or "", base_url)
            element.attrs["rel"], element.attrs["href"] = "stylesheet", sheet
            for name in {"integrity", "crossorigin", "onload"} & element.attributes.keys():
                del element.attrs[name]
                if name == "onload":  # which would have turned it on
                    element.attrs["media"] = "all"
        for picture in dom.css("img"):
            self._inline_picture(picture, base_url)
        for element in dom.css("[poster],[background],input[src],image"):
            own = ["src"] if element.tag == "input" else []  # a video's is not a picture
            for name in (*own, "poster", "background", "href", "xlink:href"):
                if found := self.file(element.attributes.get(name) or "", base_url, "image"):
                    element.attrs[name] = found
        for element in dom.css("[style*='url(' i]"):
            element.attrs["style"] = self._css(element.attrs["style"] or "", base_url)
        for element in dom.css("style"):
            if text := element.first_child:
                text.replace_with(self._css(element.text(), base_url))

    def file(self, reference: str, base_url: str, destination: str) -> str:
        """A recorded file as a `data:` address; empty if it was not recorded."""
        recorded = self.recorded(reference, base_url, destination)
        if recorded is None or (recorded.truncated and destination in ("audio", "video")):
            return ""
        is_labelled = _MEDIA_TYPE.fullmatch(recorded.media_type)
        return _data_url(recorded.media_type if is_labelled else "", recorded.body)

    def recorded(self, reference: str, base_url: str, destination: str) -> Exchange | None:
        """The response for a reference, counted against the limits. None if there is none."""
        url = resolve(reference, base_url) if reference else None
        if url is None or self.is_exhausted:
            return None
        if recorded := self._matcher.load(url, destination):
            self._bytes_left -= 2 * len(recorded.body)  # as it will be, twice encoded
        self._files_left -= 1
        return recorded if self._bytes_left > 0 else None

    def _sheet(self, reference: str, base_url: str, depth: int = 0) -> str:
        recorded = self.recorded(reference, base_url, "style") if depth < _DEEPEST_IMPORT else None
        if recorded is None:
            return reference if reference.startswith("data:") else "data:text/css,"
        css = self._css(decoded_text(recorded), recorded.url, depth + 1)
        return _data_url("text/css;charset=utf-8", css.encode(errors="replace"))

    def _css(self, css: str, base_url: str, depth: int = 0) -> str:
        def embedded(match: re.Match[str]) -> str:
            reference = next(filter(None, match.groups()[1:]), "#")
            if reference.startswith(("data:", "#")):
                return match[0]
            if match["import"]:
                return f'@import url("{self._sheet(reference, base_url, depth)}")'
            return f'url("{self.file(reference, base_url, "") or "data:,"}")'

        return _CSS_REFERENCE.sub(embedded, css)

    def _inline_picture(self, picture: LexborNode, base_url: str) -> None:
        """Inline a picture. One that was not recorded stays, empty, to keep its room."""
        files = (self.file(each, base_url, "image") for each in picture_sources(picture))
        original = picture.attrs.get("src") or ""
        fallback = original if original.startswith("data:") else "data:,"
        picture.attrs["src"] = next(filter(None, files), fallback)


def _data_url(media_type: str, body: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(body).decode()}"
