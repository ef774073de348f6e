"""Points the addresses in style sheets, scripts and JSON at a visit's hosts."""

import re
from collections.abc import Collection

from backtrail.page.urls import origin_of, resolve
from backtrail.ui.replay_hosts import VisitHosts

_HAS_HOST = re.compile(r"\s*(https?:|[/\\]{2})", re.IGNORECASE)
_AUTHORITY = r"(?:(?:[\w.-]|\\{1,2}\.)++|\[[\da-f:]++])(?::\d++)?"
_CSS_ADDRESS = re.compile(
    rf"""((?:url\(|image-set\(|@import|x,)\s*+["']?)((?:https?:)?//{_AUTHORITY})""", re.IGNORECASE
)
# Chromium applies these rules to every link in a credentialless frame.
_VISITED = re.compile(r":visited(?<!\\:visited)(?![\w-])", re.IGNORECASE)
_SLASH = r"(?:\\{0,3}/|\\u002[fF])"
_QUOTED_ORIGIN = re.compile(
    rf"""(https?:|["'`(])({_SLASH}){_SLASH}({_AUTHORITY})(?=({_SLASH}(\d{{4}}/)?)?)"""
)
_IMPORTED_ORIGIN = re.compile(rf"""((?:from|import)\s*+["'])((?:https?:)?//{_AUTHORITY})(?=/)""")

# A call's arguments, unless they are too tangled to find their end without parsing the script.
_PLAIN = r"""[^()"'`/\\]|"[^"\\\n]{0,500}+"|'[^'\\\n]{0,500}+'|`[^`\\]{0,500}+`"""
_ARGUMENTS = rf"(?:{_PLAIN}|\((?:{_PLAIN}|\((?:{_PLAIN}){{0,300}}+\)){{0,300}}+\)){{1,600}}+"
_POST_MESSAGE = re.compile(rf"\.postMessage\(({_ARGUMENTS})\)")
_DYNAMIC_IMPORT = re.compile(rf"import(?<![\w$.#]import)\(({_ARGUMENTS})\)(?!\s*+\{{)")
# Streamed pages arrive as scripts that each push one string, whose parts state their own lengths.
_STREAMED_DATA = re.compile(r"""[\w.$]+\.push\(\[\d+,"(?:[^"\\]++|\\.)*+"]\);?""")
_TOP_WINDOW = re.compile(
    r"top(?![\w$])(?:(?<=\bwindow\.top)(?!\s*+=[^=])"
    r"|(?:(?<![\w$.]top)|(?<=\bself\.top))"
    r"(?=\.(?:location|document)\b|\s*+[!=]==?\s*+(?:self|window)\b(?!\.(?!self))))"
)
_COMPARED_TOP = re.compile(r"((?:self|window)\s*+[!=]==?\s*+(?:self\.)?)top(?![\w$])")
# The literal in a comparison with `location.protocol`, on the right and on the left.
_COMPARED_SCHEMES = (
    re.compile(r"""(location\.protocol\s*+[!=]==?\s*+["'`]http)(s?)(?=:["'`])"""),
    re.compile(r"""(http)(s?)(?=:["'`]\s*+[!=]==?\s*+[\w$.]{0,40}location\.protocol\b)"""),
)


class SourceRewriter:
    """Rewrites what one document loads. `origins` are those recorded with its visit."""

    def __init__(
        self, hosts: VisitHosts, visit_url: str, origins: Collection[str], base: str
    ) -> None:
        self.base = base
        self._hosts = hosts
        self._home = origin_of(visit_url)
        self._origins = origins

    def address(self, reference: str) -> str:
        """The replay address for a reference. A relative one is right as it is."""
        url = resolve(reference, self.base) if _HAS_HOST.match(reference) else None
        if url is None:
            return reference
        # The browser must encode the rest itself, in the page's own character set.
        rest = re.sub(r"^\s*(?:\w+:)?[/\\]*[^/\\?#]*", "", reference)
        return self._hosts.replay_url(origin_of(url)) + rest

    def css(self, text: str) -> str:
        text = _VISITED.sub(":not(*)", text)
        return _CSS_ADDRESS.sub(lambda match: match[1] + self.address(match[2]), text)

    def data(self, text: str) -> str:
        return _QUOTED_ORIGIN.sub(self._substitute, text)

    def script(self, text: str) -> str:
        """Rewrite a script's addresses, and its uses of `import`, `top` and `postMessage`.

        The injected script cannot replace those.
        """
        if _STREAMED_DATA.fullmatch(text):
            return text
        text = _IMPORTED_ORIGIN.sub(
            lambda match: match[1] + self.address(match[2]), self.data(text)
        )
        # The fallbacks are for code that ends up in a worker made from a string.
        text = _POST_MESSAGE.sub(r".postMessage(...(globalThis.__btMessage||Array.of)(\1))", text)
        text = _DYNAMIC_IMPORT.sub(_rerouted_import, text)
        text = _TOP_WINDOW.sub("__btTop", _COMPARED_TOP.sub(r"\1__btTop", text))
        return self._scheme_checks(text)

    def _scheme_checks(self, text: str) -> str:
        """Rewrite tests of `location.protocol` to give the answer that they gave in the visit.

        The literal changes, as `location.protocol` must stay fit to build this host's addresses.
        """
        if self._home.startswith(f"{self._hosts.scheme}:"):
            return text
        for comparison in _COMPARED_SCHEMES:
            text = comparison.sub(lambda match: match[1] + ("" if match[2] else "s"), text)
        return text

    def _substitute(self, match: re.Match[str]) -> str:
        lead, slash, authority, path, year = match.groups()
        has_scheme = lead.endswith(":")
        scheme = lead if has_scheme else self.base.partition("//")[0]
        # Escaped dots make it a pattern, such as a list of the origins to accept messages from.
        origin = f"{scheme}//" + authority.replace("\\", "")
        is_namespace = authority == "www.w3.org" and year
        # Another origin with no path is likely compared with a message's, which is restored.
        if origin not in self._origins or is_namespace or not (path or origin == self._home):
            return match[0]
        replayed = self._hosts.replay_url(origin)
        if not has_scheme:
            replayed = lead + replayed.partition(":")[2]
        return replayed.replace("/", slash)


def _rerouted_import(match: re.Match[str]) -> str:
    return match[0] if "," in match[1] else f"import((globalThis.__btUrl||String)({match[1]}))"
