"""What a rule applies to: a site, a path, a content type, or several of these at once."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from backtrail.errors import UsageError
from backtrail.ingest.url_secrets import STAND_IN, redact_url
from backtrail.page.hosts import bracketed
from backtrail.page.urls import host_of, is_within, page_key, resolve, without_www

_MAX_LENGTH = 2000
_MEDIA_TYPE = re.compile(r"(application|audio|font|image|model|multipart|text|video)/[\w.+*-]+")
_FILE_NAME = re.compile(r"\*\.(pdf|docx?|xlsx?|csv|json|txt|jpe?g|png|gif|mp[34]|exe)", re.I)
_ADDRESS = re.compile(
    r"(?:(?:https?|wss?|\*)://)?(?:[^/@]*@)?"
    r"(?P<host>\[[\da-f:.]+\]|[^/:?#]*)(?::(?P<port>[1-5]?\d{1,4}|6[0-5]\d{3}|\*))?(?P<path>[/?#].*)?",
    re.IGNORECASE,
)


class Address(NamedTuple):
    """A URL in the spelling that patterns are compared with."""

    host: str
    port: int
    path: str  # with the query, in lower case, and with letters unescaped


@lru_cache(maxsize=1024)
def address_of(url: str) -> Address:
    parts = urlsplit(resolve(url) or "")
    port = parts.port or (443 if parts.scheme == "https" else 80)
    return Address((parts.hostname or "").removesuffix("."), port, _path_of(url))


@dataclass(frozen=True, slots=True)
class Pattern:
    """A rule's pattern. An empty part matches anything, and `*` any run of characters."""

    host: str = ""  # subdomains included
    port: int = 0
    path: str = ""  # everything below it included
    media_type: str = ""
    sign: str = ""  # instead of the rest: the name of one of the general signs

    @classmethod
    def parse(cls, text: str) -> "Pattern":
        """Read a pattern as a person would type or paste it."""
        pattern = cls._read(text)
        # A rule is stored as text, and must mean the same when it is read again.
        if pattern is None or cls._read(str(pattern)) != pattern:
            raise UsageError(
                f"{text[:80]!r} is not a pattern. "
                "Try example.com, example.com/private or application/pdf."
            )
        return pattern

    @classmethod
    def _read(cls, text: str) -> "Pattern | None":
        typed = text.strip().strip("\"'<>").strip()
        if typed.lower().startswith("sign:"):
            sign = typed[5:].strip().lower()
            return cls(sign=sign) if sign else None
        place, _, last = typed.rpartition(" ")
        media_type = last.lower().removeprefix("type:")
        if not _MEDIA_TYPE.fullmatch(media_type):
            place, media_type = typed, ""
        if _FILE_NAME.fullmatch(place):
            place = f"/{place}"
        parts = _ADDRESS.fullmatch(place.strip()) if len(typed) <= _MAX_LENGTH else None
        host = parts and _host_pattern(parts["host"].lower())
        if parts is None or host is None or not (host or media_type or _is_general(typed)):
            return None
        port = int(parts["port"]) if (parts["port"] or "").isdigit() else 0
        # A pasted address may hold a secret, and rules are kept on disk.
        path = _path_of(re.sub(STAND_IN, "*", redact_url(f"http://host{parts['path'] or ''}")))
        path = re.sub(r"([?#]?/\**)+$", "", path)
        return cls(host, 0 if port in (80, 443) else port, path, media_type)

    def __str__(self) -> str:
        if self.sign:
            return f"sign:{self.sign}"
        host = bracketed(self.host) or "*"
        place = host + (f":{self.port}" if self.port else "") + self.path
        if self.media_type:
            return self.media_type if place == "*" else f"{place} {self.media_type}"
        return place

    @property
    def names_site(self) -> bool:
        return bool(self.host) and "*" not in self.host

    @property
    def specificity(self) -> tuple[int, ...]:
        host, path, media_type = (
            len(part.replace("*", "")) for part in (self.host, self.path, self.media_type)
        )
        return self.names_site, host, bool(self.port), path, media_type

    def covers_host(self, host: str) -> bool:
        if "*" in self.host:
            return fnmatchcase(host, self.host) or fnmatchcase(host, f"*.{self.host}")
        return not self.sign and (not self.host or is_within(host, self.host))

    def matches(self, address: Address, media_type: str) -> bool:
        return (
            self.covers_host(address.host)
            and self.port in (0, address.port)
            and (not self.media_type or fnmatchcase(media_type, self.media_type))
            and (not self.path or _covers_path(self.path, address.path))
        )


def _is_general(typed: str) -> bool:
    """Whether a pattern without a host is meant for every site, unlike a stray `https://`."""
    return bool(re.search(r"\*|/[^/?#]", typed))


def _host_pattern(typed: str) -> str | None:
    typed = typed.removesuffix(".")
    if typed in ("", "*"):
        return ""
    domain = typed.removeprefix("*").removeprefix(".") if typed.startswith(("*.", ".")) else typed
    host = host_of(f"http://{domain}/")
    if re.fullmatch(r"\d+(\.\d+)*(\.\*)+", domain):  # a range, such as 192.168.*
        return domain
    if not (re.fullmatch(r"[\w*-]+(\.[\w*-]+)*", host) or ":" in host):
        return None
    if domain != typed and "." not in host:
        return f"*.{host}"
    return without_www(host)


def _path_of(url: str) -> str:
    """The path as a page's key has it, so that it matches without tracking parameters."""
    path = "/" + page_key(url.lower()).partition("/")[2]  # which also sorts the parameters
    return re.sub(r"(%[89A-F][0-9A-F])+", lambda escapes: unquote(escapes[0]), path).lower()


def _covers_path(pattern: str, path: str) -> bool:
    glob = pattern.replace("[", "[[]").replace("?", "[?]")
    return fnmatchcase(path, glob) or fnmatchcase(path, glob + "[/?&;#.]*")
