"""The secrets that a site's traffic has shown lately. They are only ever held in memory."""

import base64
import html
import json
import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote, quote_plus, unquote, unquote_plus

from backtrail.ingest.secrets.names import Kind, kind_of
from backtrail.ingest.url_secrets import REDACTED, is_slug, looks_random, secrets_in_url
from backtrail.page.urls import host_of, site_of
from backtrail.store.exchange import Exchange

MAX_SECRETS = 64  # of one site: each costs a search of every body
_MAX_SITES = 200
_MIN_LENGTH = 8

_CREDENTIAL_NAME = re.compile(
    r"(sess(ion)?|sid|token|auth(orization)?|jwt|[cx]srf|secret|key|ticket|pass(word)?|remember"
    r"|logged_in|identity|cookies)([-_.]?(id|me|[0-9a-f]+))?$"
)
# Cookies that name a thing, which the page's addresses and links may be built from.
_IDENTIFIER_NAME = re.compile(
    r"id$|last|recent|view|version|build|dpl|variant|bucket|pref|lang|locale|theme|consent|^_g"
)
_STATE = re.compile(r"(?i)undefined|anonymous|(un)?authenticated|deleted|logged.?(in|out)|disabled")
_HEADER = re.compile(r"authorization$|^x-.*(token|key|secret|auth|session)|^api-?key$")
_TYPED = re.compile(
    rb'(?:^|&)([\w%\[\].-]{1,80})=([^&\s]++)|"([\w.-]{1,80})"\s*:\s*"((?:[^"\\]|\\.)++)"'
    rb'|name="([^"]{1,80})"\r\n\r\n([^\r]++)'
)


class Confidence(IntEnum):
    """How sure it is that a value is a secret, and so where its repetitions go."""

    NAMED = 1  # a body called it one. It may be a public key, so what a reader sees keeps it
    LIKELY = 2  # a cookie that looks like one. It may be an id, so paths keep it
    CERTAIN = 3


class Secret(NamedTuple):
    value: str
    confidence: Confidence
    is_guessable: bool = False  # so it leaves no fingerprint

    @property
    def is_distinctive(self) -> bool:
        """Whether nothing else is likely to be spelled the same."""
        value = self.value
        is_word = value.isalpha() and len(value) < 12
        is_number = value.isdigit() and len(value) < 14
        shortest = 6 if self.is_guessable else _MIN_LENGTH
        return len(value) >= shortest and not (is_word or is_number or REDACTED in value)


class KnownSecrets:
    """Recent secrets by site.

    A body may repeat what an earlier exchange sent, and a snapshot has no headers at all.
    """

    def __init__(self, by_site: dict[str, dict[str, Secret]] | None = None) -> None:
        self._lock = threading.Lock()
        self._by_site = by_site or {}

    def __reduce__(self) -> tuple[object, ...]:
        return KnownSecrets, (self._by_site,)

    def learn(self, exchange: Exchange) -> None:
        """Remember what its headers, addresses and request body show."""
        self.add(exchange, secrets_sent(exchange))

    def add(self, exchange: Exchange, secrets: Iterable[Secret]) -> None:
        distinctive = [secret for secret in secrets if secret.is_distinctive][-MAX_SECRETS:]
        if not distinctive:
            return
        site = _site(exchange.url)
        with self._lock:
            known = self._by_site[site] = self._by_site.pop(site, {})
            for secret in distinctive:
                known[secret.value] = max(secret, known.pop(secret.value, secret))
            while len(known) > MAX_SECRETS:  # the oldest of the least trusted
                del known[min(known.values(), key=lambda secret: secret.confidence).value]
            if len(self._by_site) > _MAX_SITES:
                del self._by_site[next(iter(self._by_site))]

    def around(self, exchange: Exchange) -> list[Secret]:
        """The secrets of an exchange's own site, and of the page that asked for it."""
        sites = _sites_around(exchange)
        with self._lock:
            return [secret for site in sites for secret in self._by_site.get(site, {}).values()]

    def copy_for(self, exchanges: Iterable[Exchange]) -> "KnownSecrets":
        """A copy for a worker, with only the secrets `around` these exchanges."""
        sites = {site for exchange in exchanges for site in _sites_around(exchange)}
        with self._lock:
            return KnownSecrets({s: dict(self._by_site[s]) for s in sites & self._by_site.keys()})


def secrets_sent(exchange: Exchange) -> Iterator[Secret]:
    yield from _in_address(exchange.url)
    for name, value in (*exchange.request_headers, *exchange.response_headers):
        if _may_hold_secrets(name):
            yield from _in_header(name.lower(), value)
    yield from typed_passwords(exchange)


def typed_passwords(exchange: Exchange) -> Iterator[Secret]:
    """The passwords in a request body that is a form or JSON."""
    for in_form, as_form, in_json, as_json, in_part, as_part in _TYPED.findall(
        exchange.request_start
    ):
        name = unquote((in_form or in_json or in_part).decode(errors="replace"))
        if kind_of(name.lower().encode()) is Kind.PASSWORD or name.lower() in ("pass", "pw"):
            with suppress(ValueError):
                value = json.loads(b'"%b"' % as_json) or unquote_plus(as_form.decode())
                yield Secret(value or as_part.decode(), Confidence.CERTAIN, is_guessable=True)


@lru_cache(maxsize=1024)
def spellings(value: str) -> tuple[bytes, ...]:
    """A value as it stands, and as addresses, HTML and JSON escape it."""
    value = value.encode(errors="replace").decode()
    as_json, as_html = json.dumps(value)[1:-1], html.escape(value)
    forms = (
        *(value, quote(value, safe=""), quote(value), quote_plus(value)),
        *(as_html, as_html.replace("&#x27;", "&#39;").replace("&quot;", "&#34;")),
        *(as_json, as_json.replace("/", "\\/"), as_json.replace("=", "\\u003d")),
    )
    return tuple(form.encode() for form in dict.fromkeys(forms))


@lru_cache(maxsize=1024)
def _may_hold_secrets(header: str) -> bool:
    name = header.lower()
    is_paging = kind_of(name.encode()) is None and name.endswith("token")
    return name in ("cookie", "set-cookie", "referer", "location") or bool(
        _HEADER.search(name) and not is_paging
    )


def _in_header(name: str, value: str) -> Iterator[Secret]:
    if name in ("referer", "location"):
        yield from _in_address(value)
    elif name.endswith("cookie"):
        for pair in value.split(";")[: 1 if name == "set-cookie" else None]:
            yield from _in_cookie(pair)
    else:
        scheme, _, credential = value.rpartition(" ")
        if name.endswith("authorization") or looks_random(credential):
            yield Secret(credential, Confidence.CERTAIN if "auth" in name else Confidence.LIKELY)
        if scheme.lower() == "basic":
            with suppress(ValueError):
                password = base64.b64decode(credential).decode().partition(":")[2]
                yield Secret(password, Confidence.CERTAIN, is_guessable=True)


@lru_cache(maxsize=1024)
def _in_cookie(pair: str) -> tuple[Secret, ...]:
    name, _, written = (part.strip() for part in pair.partition("="))
    name, value = name.lower(), unquote(written.strip('"'))
    if _CREDENTIAL_NAME.search(name):
        if _STATE.fullmatch(value):
            return ()
        # A signed value is often shown without its signature.
        parts = filter(looks_random, re.split(r"[^\w+/-]", value)[:8])
        values = [value] if value.startswith("eyJ") else [value, *parts]
        return tuple(Secret(each, Confidence.CERTAIN) for each in dict.fromkeys(values))
    is_likely = looks_random(value) and "/" not in value[:8] and not _IDENTIFIER_NAME.search(name)
    return (Secret(value, Confidence.LIKELY),) if is_likely else ()


@lru_cache(maxsize=256)
def _in_address(url: str) -> tuple[Secret, ...]:
    return tuple(
        Secret(
            value,
            Confidence.CERTAIN,
            is_guessable=placeholder == REDACTED and not looks_random(value),
        )
        for value, placeholder in secrets_in_url(url).items()
        if len(value) >= 16 or not is_slug(value)
    )


def _sites_around(exchange: Exchange) -> set[str]:
    urls = (exchange.url, exchange.page_url or exchange.request_headers.get("referer"))
    return {_site(url) for url in urls if url}


@lru_cache(maxsize=256)
def _site(url: str) -> str:
    return site_of(host_of(url))
