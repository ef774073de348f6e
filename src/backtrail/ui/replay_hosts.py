"""Where a visit is replayed: a viewer host, and beneath it one host for each origin.

    <visit label>.localhost                              the viewer
    example.com.https.<grant>.<visit label>.localhost    https://example.com
    10.0.0.7.http-8080.<grant>.<visit label>.localhost   http://10.0.0.7:8080

The grant shows which browser is asking (`replay/access.py`); a request with the token has none.
`injected/addresses.js` spells origins the same way.
"""

import hmac
import re
import zlib
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import quote, unquote

from backtrail.store.digests import keyed_digest

if TYPE_CHECKING:
    from backtrail.core import Core

MAX_PASSAGE_LENGTH = 1000

_SUFFIX = ".localhost"
_ID_LENGTH = 32
_ORIGIN = re.compile(r"(https?)://(?:[^/?#]*@)?(\[[^]]*]|[^:/?#]*)(?::(\d+))?")
_ORIGIN_LABEL = re.compile(r"(.+)\.(https?)(?:-(\d+))?")
# What fits in front of the labels that we add, within the 253 characters of a host name.
_PLAIN_HOST = re.compile(r"(?=.{1,130}$)[\w-]{1,63}(\.[\w-]{1,63})*", re.ASCII)
_GRANTED = re.compile(r"(.+)\.([0-9a-f]+)")
_IPV6_LABEL = re.compile(r"ipv6-([0-9a-f-]+)-literal")
_ABBREVIATION = re.compile(r"abridged-\d+")


def visit_label(key: bytes, visit_id: str) -> str:
    """A visit's host label: its id and a signature, which only the home with `key` can make."""
    return visit_id + keyed_digest(key, "replay", visit_id)[:24]


def viewer_url(
    key: bytes, visit_id: str, port: int, *, passage: str = "", scheme: str = "http"
) -> str:
    """The link that replays a visit, scrolled to `passage` if one is given."""
    return f"{scheme}://{visit_label(key, visit_id)}{_SUFFIX}:{port}/{passage_fragment(passage)}"


def passage_in(url: str) -> str:
    """The passage that `viewer_url` put into a link."""
    return unquote(url.partition("#passage=")[2])


def can_confine_scripts(user_agent: str) -> bool:
    """Whether this browser may run a page's scripts. Only Chromium can keep them offline.

    A program that is no browser runs none.
    """
    return "Chrome/" in user_agent or not user_agent.startswith("Mozilla/")


def passage_fragment(passage: str) -> str:
    passage = " ".join(passage.split())[:MAX_PASSAGE_LENGTH]
    return f"#passage={quote(passage, safe='', errors='replace')}" if passage else ""


def is_replay_host(host: str) -> bool:
    """Whether a host, with or without its port, is one of replay's `*.localhost` hosts."""
    return host.partition(":")[0].lower().removesuffix(".").endswith(_SUFFIX)


class ReplayHost(NamedTuple):
    visit_id: str
    origin_label: str  # empty for the viewer
    grant: str = ""


def parse_host(key: bytes, host: str) -> ReplayHost | None:
    """Split a replay host into visit, origin and grant. None if its signature is wrong."""
    name = host.partition(":")[0].lower().removesuffix(_SUFFIX)
    front, _, label = name.rpartition(".")
    visit_id = label[:_ID_LENGTH]
    if not hmac.compare_digest(label.encode(), visit_label(key, visit_id).encode()):
        return None
    granted = _GRANTED.fullmatch(front)
    return ReplayHost(visit_id, *granted.groups()) if granted else ReplayHost(visit_id, front)


@dataclass(slots=True)
class VisitHosts:
    """Translates between recorded addresses and those of one visit's replay."""

    label: str
    port: int
    scheme: str = "http"
    grant: str = ""
    abridged: dict[str, str] = field(default_factory=dict)  # hosts too long to spell out

    @property
    def authority(self) -> str:
        usual = self.port == {"http": 80, "https": 443}[self.scheme]
        return f"{self.label}{_SUFFIX}" + ("" if usual else f":{self.port}")

    @property
    def viewer(self) -> str:
        return f"{self.scheme}://{self.authority}"

    @property
    def frame_authority(self) -> str:
        """The part of a content host that follows the origin's label."""
        return f"{self.grant}.{self.authority}" if self.grant else self.authority

    @property
    def wildcard(self) -> str:
        """A CSP source that matches every origin's host, but not the viewer's."""
        return f"{self.scheme}://*.{self.authority}"

    def replay_url(self, url: str) -> str:
        """The replay address of an absolute, normalised `url`."""
        origin = _ORIGIN.match(url)
        if not origin:
            return url
        scheme, host, port = origin.groups()
        label = f"{self._host_label(host)}.{scheme}" + (f"-{port}" if port else "")
        return f"{self.scheme}://{label}.{self.frame_authority}{url[origin.end() :]}"

    def recorded_origin(self, origin_label: str) -> str | None:
        parts = _ORIGIN_LABEL.fullmatch(origin_label)
        if not parts:
            return None
        host, scheme, port = parts.groups()
        if address := _IPV6_LABEL.fullmatch(host):
            host = f"[{address[1].replace('-', ':')}]"
        elif _ABBREVIATION.fullmatch(host):
            host = self.abridged.get(host, host)
        return f"{scheme}://{host}" + (f":{port}" if port else "")

    def restore(self, text: str) -> str:
        """Undo `replay_url` wherever a script has put its result, percent-encoded or not."""
        if self.label not in text:
            return text

        def recorded(match: re.Match[str]) -> str:
            origin = self.recorded_origin(match["label"]) or ""
            if not match["slashes"]:
                origin = origin.partition("://")[2]
            if "%" in (match["slashes"] or "") + (match["port"] or ""):
                return quote(origin, safe="")
            return origin.replace("//", r"\/\/") if "\\" in match[0] else origin

        suffix = re.escape(self.frame_authority.partition(":")[0])
        return re.sub(
            r"(?:https?(?P<slashes>://|:\\/\\/|%3A%2F%2F)|(?<![\w.%-])|(?<=%[0-9A-F]{2}))"
            rf"(?P<label>[a-z0-9_.-]{{1,190}}?)\.{suffix}(?P<port>(?::|%3A)\d+)?",
            recorded,
            text,
        )

    def _host_label(self, host: str) -> str:
        if host.startswith("["):
            return f"ipv6-{host[1:-1].replace(':', '-')}-literal"
        if _PLAIN_HOST.fullmatch(host):
            return host
        abbreviation = f"abridged-{zlib.adler32(host.encode())}"
        self.abridged[abbreviation] = host
        return abbreviation


def replay_url(core: "Core", visit_id: str, passage: str = "") -> str:
    """The viewer's address on this home's service."""
    server = core.server
    return viewer_url(
        core.archive.key, visit_id, server.port, passage=passage, scheme=server.scheme
    )
