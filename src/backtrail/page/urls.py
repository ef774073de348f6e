"""When two addresses are the same resource, the same page or the same site."""

import ipaddress
import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING
from urllib.parse import urlsplit, urlunsplit

import ada_url

from backtrail.errors import UsageError

if TYPE_CHECKING:
    from publicsuffixlist import PublicSuffixList

_RECENT = 64  # addresses: each step of storing a record asks about the same few
# Most addresses are already as a browser writes them, and this is far quicker than parsing.
_is_written_plainly = re.compile(
    r"https?://(?:(?!xn--)[a-z0-9-]++\.)++[a-z]++"
    r"(?:/(?!\.|%2)[\w.~%@:,;=+-]*+)++(?:\?[\w.~%@:,;=+&/-]*+)?",
    re.ASCII,
).fullmatch
_ESCAPE_OR_UNSAFE = re.compile(r"%[0-9a-fA-F]{2}|[|^\[\]{}`'\\]")
_NEEDS_NO_ESCAPE = re.compile(r"[A-Za-z0-9._~!*()-]")
_TRACKING_PARAMETER = re.compile(
    r"(utm_\w+|pk_(campaign|kwd|source|medium)|mtm_\w+|mc_[ce]id|_hs(enc|mi)|_ga|_gl|mkt_tok"
    r"|(fb|g|d|ms|tw|tt|y)clid|[gw]braid|gad_\w+|srsltid|igshid|vero_id|oly_\w+_id|ref_src"
    r"|wt[._]mc|wt_zmc|s_cid)(=|$)",
    re.IGNORECASE,
)


def resolve(reference: str, base: str | None = None) -> str | None:
    """The absolute HTTP(S) address as a browser would write it, or None if it is not one."""
    if _is_written_plainly(reference):
        return reference
    if not (reference or base):  # a header that is absent
        return None
    try:
        url = ada_url.join_url(base, reference) if base else ada_url.normalize_url(reference)
    except ValueError:
        return None
    return url if url.startswith(("http://", "https://")) else None


def typed_url(text: str) -> str:
    """The address that a person means by `text`, which may lack its scheme."""
    text = text.strip()
    url = resolve(text if re.match(r"[a-zA-Z][\w+.-]*://", text) else f"https://{text}")
    if url is None:
        raise UsageError(f"{text!r} is not a web address.")
    return url


def likely_meant(url: str) -> list[str]:
    """`url`, and then with or without `www.` and a final slash, which people do not notice."""
    scheme, authority, path, query, fragment = urlsplit(url)
    other_host = authority[4:] if authority.startswith("www.") else f"www.{authority}"
    other_path = path.removesuffix("/") if path.endswith("/") else f"{path}/"
    spellings = (
        urlunsplit((scheme, each_host, each_path or "/", query, fragment))
        for each_path in (path, other_path)
        for each_host in (authority, other_host)
    )
    return list(dict.fromkeys([url, *filter(resolve, spellings)]))


@lru_cache(maxsize=_RECENT)
def resource_key(url: str) -> str:
    """One spelling for all the ways to write a request's address."""
    scheme, _, rest = (resolve(url) or url).partition("#")[0].partition("://")
    authority, slash, target = rest.partition("/")
    target = _ESCAPE_OR_UNSAFE.sub(_one_spelling, target).removesuffix("?")
    return f"{scheme}://{authority.rpartition('@')[2]}{slash}{target}"


@lru_cache(maxsize=_RECENT)
def page_key(url: str, tracking: re.Pattern[str] | None = None) -> str:
    """What names a page: no scheme, no tracking parameters, and a fragment only if it routes."""
    path, _, query = resource_key(url).partition("://")[2].partition("?")
    if not query and "#" not in url:
        return path
    is_tracking = (tracking or _TRACKING_PARAMETER).match
    kept = [pair for pair in query.split("&") if pair and not is_tracking(pair)]
    kept.sort(key=lambda pair: pair.partition("=")[0])
    fragment = url.partition("#")[2]
    route = f"#{fragment}" if fragment.startswith(("/", "!")) and len(fragment) > 1 else ""
    return path + ("?" + "&".join(kept) if kept else "") + route


@lru_cache(maxsize=_RECENT)
def host_of(url: str) -> str:
    """The lower-case ASCII host, without port or brackets; empty if `url` is no web address."""
    host = (resolve(url) or "//").split("/", 3)[2].rpartition("@")[2]
    is_ipv6 = host.startswith("[")
    return host[1:].partition("]")[0] if is_ipv6 else host.partition(":")[0].removesuffix(".")


def origin_of(url: str) -> str:
    """Scheme, host and any unusual port, as in an `Origin` header."""
    return "/".join(resource_key(url).split("/", 3)[:3])


def root_of(url: str) -> str:
    """The origin as an address, which is all that a `Referer` tells other sites."""
    return origin_of(url) + "/"


@lru_cache(maxsize=4096)
def site_of(host: str) -> str:
    """The registrable domain (`bbc.co.uk` for `www.bbc.co.uk`); an IP address is its own site."""
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return _public_suffixes().privatesuffix(host) or host
    return host


def is_public_suffix(host: str) -> bool:
    """Whether it is listed as one, like `com` and `co.uk`. An intranet's bare name is not."""
    return bool(_public_suffixes().publicsuffix(host, accept_unknown=False) == host)


def without_www(host: str) -> str:
    """www.example.com means example.com, but www.gov.uk is a site itself."""
    while host.startswith("www.") and site_of(host) != host:
        host = host.removeprefix("www.")
    return host


def is_within(host: str, domain: str) -> bool:
    """Whether `host` is `domain` or one of its subdomains."""
    return host == domain or host.endswith(f".{domain}")


def _one_spelling(match: re.Match[str]) -> str:
    found = match[0]
    if len(found) == 1:
        return f"%{ord(found):02X}"
    character = chr(int(found[1:], 16))
    return character if _NEEDS_NO_ESCAPE.match(character) else found.upper()


@cache
def _public_suffixes() -> "PublicSuffixList":
    from publicsuffixlist import PublicSuffixList  # most commands never need it

    return PublicSuffixList()
