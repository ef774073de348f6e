"""Points the addresses in HTML at a visit's hosts, and leaves every other character as it was."""

import html
import re
from collections.abc import Callable

from backtrail.page.resources import srcset_candidates
from backtrail.page.urls import resolve
from backtrail.replay.sources import SourceRewriter

# Every branch also ends at the end of the text, so that broken markup is still read only once.
_TAG_BODY = r"""(?:[^>=]++|=\s*+(?:"[^"]*+"?|'[^']*+'?)?)*+"""
_TOKEN = re.compile(
    r"<!--(?:-?>|.*?(?:--!?>|\Z))"
    rf"|<(?P<raw>script|style|textarea|title|xmp)(?=[\s/>])(?P<raw_attributes>{_TAG_BODY})"
    r"""(?:(?:(?<=["'\s]/)|(?<=<style/))>"""  # closed at once, in XHTML or SVG
    r"|>(?P<content>.*?)(?=</(?P=raw)[\s/>]|\Z)|\Z)"
    rf"|<(?P<tag>[a-z][^\s/>]*+)(?P<attributes>{_TAG_BODY})",
    re.IGNORECASE | re.DOTALL | re.ASCII,
)
_ATTRIBUTE = re.compile(r"""([^\s=/]++)(?:\s*+=\s*+("[^"]*+"|'[^']*+'|\S*+))?""", re.ASCII)
_PREAMBLE = re.compile(
    rf"(?:[\s\ufeff]++|<!--.*?-->|<[!?][^>]*+>|<html(?=[\s>]){_TAG_BODY}>)*+"
    rf"(?:<head(?=[\s>]){_TAG_BODY}>)?",
    re.IGNORECASE | re.DOTALL,
)
_WORTH_A_LOOK = re.compile(
    r"//|\\|&#|srcset|srcdoc|sandbox|integrity|http-equiv|ping|base|\son", re.IGNORECASE
)
_ADDRESS = re.compile(r"(?:https?:)?//[^\s'\"]+", re.IGNORECASE)
_UNENDED_REFERENCE = re.compile(r"&(?=\w++(?!;))")

_ADDRESS_ATTRIBUTES = frozenset(
    {"action", "background", "data", "formaction", "href", "poster", "src", "xlink:href"}
)
_CONNECTION_HINTS = frozenset({"dns-prefetch", "preconnect", "prerender"})
_MAX_NESTED_DOCUMENTS = 4


def with_script(markup: str, source: str) -> str:
    """Add a script that runs before any of the page's own."""
    preamble = _PREAMBLE.match(markup)
    start = preamble.end() if preamble else 0
    return f'{markup[:start]}<script src="{source}"></script>{markup[start:]}'


class MarkupRewriter:
    """Rewrites one HTML document for replay. `holds` tells whether a picture was recorded."""

    def __init__(self, sources: SourceRewriter, holds: Callable[[str], bool], script: str) -> None:
        self._sources = sources
        self._holds = holds
        self._script = script
        self._depth = 0

    def rewrite(self, markup: str) -> str:
        return _TOKEN.sub(self._token, markup)

    def _token(self, match: re.Match[str]) -> str:
        if tag := match["tag"]:
            return f"<{tag}{self._attributes(tag.lower(), match['attributes'])}"
        if not (tag := match["raw"]):
            return match[0]
        attributes, content = match["raw_attributes"], match["content"]
        opening = f"<{tag}{self._attributes(tag.lower(), attributes)}"
        if content is None:
            return opening + match.string[match.end("raw_attributes") : match.end()]
        if tag.lower() == "style":
            content = self._sources.css(content)
        elif tag.lower() == "script":
            content = self._script_content(_values(attributes).get("type", "").lower(), content)
        return f"{opening}>{content}"

    def _script_content(self, kind: str, content: str) -> str:
        if kind == "importmap":
            content = re.sub(r'"integrity"(?=\s*:\s*\{)', '"recorded-integrity"', content)
            return _ADDRESS.sub(lambda url: self._sources.address(url[0]), content)
        if kind in ("", "module") or "script" in kind:
            return self._sources.script(content)
        return self._sources.data(content)

    def _attributes(self, tag: str, text: str) -> str:
        if tag != "base" and not _WORTH_A_LOOK.search(text):
            return text
        values = _values(text)

        def rewritten(attribute: re.Match[str]) -> str:
            name, value = attribute[1].lower(), _unquoted(attribute[2] or "")
            changed = self._value(tag, name, value, values)
            if changed is None:
                return ""
            return attribute[0] if changed == value else f'{attribute[1]}="{_quoted(changed)}"'

        text = _ATTRIBUTE.sub(rewritten, text)
        if tag == "base" and (base := resolve(values.get("href", ""), self._sources.base)):
            self._sources.base = base
        return text

    def _value(self, tag: str, name: str, value: str, values: dict[str, str]) -> str | None:
        """What an attribute's value becomes; None drops the attribute."""
        if name in ("integrity", "ping"):
            return None
        if name == "http-equiv":
            return (
                value if value.lower() in ("content-type", "content-language", "refresh") else None
            )
        if name == "href" and tag in ("a", "area"):
            return value  # mapped when it is used, since style sheets and scripts read it
        if name == "href" and _CONNECTION_HINTS & set(values.get("rel", "").lower().split()):
            return None
        if name in _ADDRESS_ATTRIBUTES:
            return self._source(tag, value, values)
        if name in ("srcset", "imagesrcset"):
            return self._srcset(value)
        if name == "style":
            return self._sources.css(value)
        if name == "sandbox":
            return f"{value} allow-same-origin"  # replay's hosts refuse a frame with no origin
        if name == "srcdoc":
            return self._document(value)
        if name == "content" and values.get("http-equiv", "").lower() == "refresh":
            return _ADDRESS.sub(lambda url: self._sources.address(url[0]), value)
        if name.startswith("on"):
            return self._sources.script(value)
        return self._sources.data(value) if name.startswith("data-") else value

    def _source(self, tag: str, value: str, values: dict[str, str]) -> str:
        if tag == "img" and "srcset" in values and not self._is_held(value):
            value, size = next(iter(self._held_in(values["srcset"])), (value, ""))
            if size.strip().endswith("x"):  # as `src` it would count as 1x, and be shown too large
                return ""
        return self._sources.address(value)

    def _srcset(self, srcset: str) -> str | None:
        """Rewrite a `srcset` to only its recorded sizes, since this screen may prefer another."""
        held = self._held_in(srcset)
        return (
            ", ".join(f"{self._sources.address(url)} {size}".strip() for url, size in held) or None
        )

    def _held_in(self, srcset: str) -> list[tuple[str, str]]:
        return [each for each in srcset_candidates(srcset) if self._is_held(each[0])]

    def _is_held(self, reference: str) -> bool:
        url = resolve(reference, self._sources.base)
        return self._holds(url) if url else reference.startswith("data:")

    def _document(self, markup: str) -> str:
        if self._depth == _MAX_NESTED_DOCUMENTS:
            return markup
        self._depth += 1
        markup = with_script(self.rewrite(markup), self._script)
        self._depth -= 1
        return markup


def _values(attributes: str) -> dict[str, str]:
    pairs = reversed(_ATTRIBUTE.findall(attributes))  # the first of a name counts
    return {name.lower(): _unquoted(value) for name, value in pairs}


def _unquoted(value: str) -> str:
    if value[:1] in ("'", '"'):
        value = value[1:-1]
    # In an attribute, the "&copy" of "?a=1&copy=2" is no character reference.
    return html.unescape(_UNENDED_REFERENCE.sub("&amp;", value))


def _quoted(value: str) -> str:
    return value.replace("&", "&amp;").replace('"', "&quot;")
