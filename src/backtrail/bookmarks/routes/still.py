"""An archived page as a still: its looks, in one document that neither runs nor asks for anything.

Replay will not do for pointing, since scripts change the tree that examples are learned from.
"""

import base64
import re
from importlib.resources import files

from selectolax.lexbor import LexborHTMLParser, LexborNode

from backtrail.bookmarks.method.tree import Tree
from backtrail.errors import LimitError
from backtrail.page.dom import parse_dom
from backtrail.page.urls import resolve
from backtrail.replay.article import choose_pictures
from backtrail.replay.matching import Matcher
from backtrail.store.archive import Archive
from backtrail.store.bodies import decoded_text
from backtrail.store.entries import Visit
from backtrail.store.exchange import Exchange

_NUMBER = "data-backtrail-node"
_ACTIVE = (
    "script,noscript,noembed,noframes,template,meta,base,iframe,frame,frameset,fencedframe,embed,"
    "param,source,track,animate,set,link:not([rel=stylesheet][href^='data:'])"
)
_REACHING = ("href", "xlink:href", "srcset", "ping", "action", "formaction", "data", "autofocus")
_CSS_REFERENCE = re.compile(
    r"""(?P<import>@import\s*+)?
        (?: url\(\s*+ (?:"([^"\n]*+)"|'([^'\n]*+)'|([^\s"'()]*+)) \s*+\)
          | (?(import) (?:"([^"\n]*+)"|'([^'\n]*+)') | (?!)) )""",
    re.IGNORECASE | re.VERBOSE,
)
_MEDIA_TYPE = re.compile(r"[a-z]+/[a-z0-9.+-]+")
_MOST_BYTES = 24 * 2**20  # of embedded files; later ones are left out
_MOST_FILES = 2_000
_DEEPEST_IMPORT = 6  # Sphinx's themes go four deep


def still(archive: Archive, visit: Visit, tree: Tree, nonce: str) -> str:
    """Changes `tree`. Each of its nodes gets its number, and our script for pointing is added."""
    dom, embedder = tree.dom, _Embedder(archive, visit)
    for element in dom.css(f"[{_NUMBER}]"):
        del element.attrs[_NUMBER]
    for node in tree.nodes:
        if node.elements and node.element.is_element_node:
            node.element.attrs[_NUMBER] = str(node.start)
    for element in dom.css("link[rel~=stylesheet i]:not([rel~=alternate i]),link[as=style]"):
        sheet = embedder.sheet(element.attrs.get("href") or "", tree.base_url)
        element.attrs["rel"], element.attrs["href"] = "stylesheet", sheet
        for name in {"integrity", "crossorigin", "onload"} & element.attributes.keys():
            del element.attrs[name]
            if name == "onload":  # which would have turned it on
                element.attrs["media"] = "all"
    for picture in dom.css("img"):
        embedder.fill(picture, tree.base_url)
    for element in dom.css("[style*='url(' i]"):
        element.attrs["style"] = embedder.css(element.attrs["style"] or "", tree.base_url)
    for element in dom.css("style"):
        if text := element.first_child:
            text.replace_with(embedder.css(element.text(), tree.base_url))
    script = (files("backtrail.bookmarks") / "static" / "bookmarks-pointing.js").read_text("utf-8")
    doctype, html = _inert(dom)
    # First, where no unclosed tag of the page can swallow it.
    return f'{doctype}<script type="module" nonce="{nonce}">{script}</script>{html}'


def _inert(dom: LexborHTMLParser) -> tuple[str, str]:
    """Markup can parse differently once it is written out, so it is checked as written."""
    doctype = "<!doctype html>" if (dom.html or "").startswith("<!DOCTYPE") else ""
    _disarm(dom)
    for _ in range(3):
        html = (dom.root.html if dom.root else None) or ""
        dom = parse_dom(doctype + html)
        if not _disarm(dom):
            return doctype, html
    raise LimitError("This page's markup is too tangled to be shown safely. Use a CSS selector.")


def _disarm(dom: LexborHTMLParser) -> bool:
    """Whether there was anything to remove."""
    active = dom.css(_ACTIVE)
    for element in reversed(active):
        element.decompose()
    was_armed = bool(active)
    for element in dom.css("*:not(link)"):
        for name, value in element.attributes.items():
            if name.startswith("on") or (name in _REACHING and not (value or "").startswith("#")):
                was_armed = True
                del element.attrs[name]
                if name == "href":
                    element.attrs[name] = "#"  # so that it still looks like a link
    return was_armed


class _Embedder:
    """Turns references into `data:` addresses of what the visit loaded."""

    def __init__(self, archive: Archive, visit: Visit) -> None:
        self._visit = visit
        self._matcher = Matcher(archive)
        self._bytes_left = _MOST_BYTES
        self._files_left = _MOST_FILES

    def sheet(self, reference: str, base_url: str, depth: int = 0) -> str:
        recorded = self._recorded(reference, base_url, "style") if depth < _DEEPEST_IMPORT else None
        if recorded is None:
            return reference if reference.startswith("data:") else "data:text/css,"
        css = self.css(decoded_text(recorded), recorded.url, depth + 1)
        return _data_url("text/css;charset=utf-8", css.encode(errors="replace"))

    def css(self, css: str, base_url: str, depth: int = 0) -> str:
        def embedded(match: re.Match[str]) -> str:
            reference = next(filter(None, match.groups()[1:]), "#")
            if reference.startswith(("data:", "#")):
                return match[0]
            if match["import"]:
                return f'@import url("{self.sheet(reference, base_url, depth)}")'
            return f'url("{self._file(reference, base_url, "") or "data:,"}")'

        return _CSS_REFERENCE.sub(embedded, css)

    def fill(self, picture: LexborNode, base_url: str) -> None:
        """A picture that was not recorded stays, empty, to keep its room."""
        original = picture.attrs["src"] = picture.attrs.get("src") or "data:,"
        found: list[str] = []

        def is_held(reference: str) -> bool:
            found.append(self._file(reference, base_url, "image"))
            return bool(found[-1]) or reference == original

        choose_pictures(picture, is_held)
        picture.attrs["src"] = found[-1] or (original if original.startswith("data:") else "data:,")

    def _file(self, reference: str, base_url: str, destination: str) -> str:
        recorded = self._recorded(reference, base_url, destination)
        if recorded is None:
            return ""
        is_labelled = _MEDIA_TYPE.fullmatch(recorded.media_type)
        return _data_url(recorded.media_type if is_labelled else "", recorded.body)

    def _recorded(self, reference: str, base_url: str, destination: str) -> Exchange | None:
        url = resolve(reference, base_url)
        if url is None or self._files_left <= 0 or self._bytes_left <= 0:
            return None
        self._files_left -= 1
        if recorded := self._matcher.load(self._visit, url, destination):
            self._bytes_left -= 2 * len(recorded.body)  # as it will be, twice encoded
        return recorded if self._bytes_left > 0 else None


def _data_url(media_type: str, body: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(body).decode()}"
