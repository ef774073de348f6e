"""The tokens by which entries are filtered, each of them a kind and a value."""

from collections.abc import Iterable
from typing import Literal
from urllib.parse import quote, unquote

from backtrail.page.urls import site_of
from backtrail.search.conditions import NOTHING, Condition, Has, HasPrefix
from backtrail.search.query import Site

Kind = Literal["label", "filetype", "site", "domain", "name", "path", "version", "result"]

_LONGEST = 1000


def key(kind: Kind, value: str | int) -> str:
    return f"{kind}:{quote(str(value), errors='replace')}"[:_LONGEST]


def has_key(kind: Kind, values: Iterable[str | int]) -> Condition:
    """The condition that an entry has any of these keys."""
    keys = tuple(key(kind, value) for value in values)
    return Has("keys", keys) if keys else NOTHING


def address_keys(host: str, path: str) -> list[str]:
    names = host.split(".")
    domains = [".".join(names[i:]) for i in range(len(names))]
    return [
        key("site", site_of(host)),
        *(key("name", name) for name in names),
        *(key("domain", domain) for domain in domains),
        *(_path_key(domain, path) for domain in domains),
    ]


def is_on(site: Site) -> Condition:
    """The condition that a page is on a host or below it.

    A bare name, such as `wikipedia`, may be any part of the host.
    """
    if site.path:
        return HasPrefix("keys", _path_key(site.host, site.path))
    return has_key("domain" if "." in site.host else "name", [site.host])


def _path_key(host: str, path: str) -> str:
    return key("path", f"{host}/{unquote(path).lower()}")
