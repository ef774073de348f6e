"""Replaces the secrets in a decoded body, and leaves every other byte as it was."""

import codecs
import re
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto

from backtrail.ingest.secrets.finder import Finder, Finding, fold
from backtrail.ingest.secrets.known import (
    MAX_SECRETS,
    Confidence,
    Secret,
    spellings,
    typed_passwords,
)
from backtrail.ingest.secrets.markup import Place, Places
from backtrail.ingest.secrets.signing_in import has_credentials
from backtrail.ingest.url_secrets import REDACTED, padded_placeholder
from backtrail.store.exchange import Exchange
from backtrail.store.ranges import part_of

_BINARY = re.compile(
    r"(image|audio|video|font)/(?!svg)|text/css|.*(pdf|zip|wasm|woff|font|officed)"
)
_DATA_START = re.compile(rb"(\xef\xbb\xbf)?(\)]}'?,?|for ?\(;;\);|[\w.$]{1,80}\()?\s*[{\[]")
_MARKUP_START = re.compile(rb"(\xef\xbb\xbf)?\s*<[\w!?]")
_SHARED = re.compile(r"public|immutable|max-age=\d{4}")
UTF16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


class Syntax(Enum):
    MARKUP = auto()
    DATA = auto()
    TEXT = auto()  # only what is known to be a secret is taken from it


def may_hold_secrets(exchange: Exchange) -> bool:
    """Whether to search the body.

    Pictures and the like cannot be edited, and a script that is cached is everyone's.
    """
    media_type, caching = exchange.media_type, exchange.response_headers.get("cache-control")
    is_library = "script" in media_type and _SHARED.search(caching) and "private" not in caching
    return bool(exchange.body) and not (is_library or _BINARY.match(media_type))


def redact_body(
    body: bytes, exchange: Exchange, known: Sequence[Secret]
) -> tuple[bytes, list[Secret]]:
    """The body without its secrets, and those of them that it showed for the first time."""
    if encoding := UTF16.get(body[:2]):
        as_utf8 = body.decode(encoding, "replace").encode()
        cleaned, secrets = redact_body(as_utf8, exchange, known)
        return body if cleaned == as_utf8 else cleaned.decode().encode(encoding), secrets
    if b"\0" in body[:512] and not exchange.media_type.startswith("text/"):
        return body, []
    syntax, findings = _syntax_of(body, exchange), []
    is_markup = syntax is Syntax.MARKUP
    if syntax is not Syntax.TEXT:
        findings = Finder(
            body, exchange.url, is_markup=is_markup, is_personal=has_credentials(exchange)
        ).findings()
    found = list(dict.fromkeys(finding.secret for finding in findings))
    repeatable = [secret for secret in found if _is_repeatable(secret)]
    findings += _repetitions(body, {*known, *repeatable[:MAX_SECRETS]}, syntax, findings)
    findings += _echoed_words(body, exchange)
    is_part = exchange.status == 206 and part_of(exchange) is not None
    return _replaced(body, findings, keeps_length=is_part), repeatable


def _syntax_of(body: bytes, exchange: Exchange) -> Syntax:
    media_type = exchange.media_type
    if "json" in media_type or "event-stream" in media_type or _DATA_START.match(body):
        return Syntax.DATA
    if "ml" in media_type[-3:] and "yaml" not in media_type:
        return Syntax.MARKUP
    if "script" in media_type:  # a library's `password: "…"` is code
        caching = exchange.response_headers.get("cache-control")
        return Syntax.DATA if re.search("private|no-store", caching) else Syntax.TEXT
    if media_type.endswith("x-component"):  # React's server components
        return Syntax.DATA
    return Syntax.MARKUP if _MARKUP_START.match(body) else Syntax.TEXT


def _is_repeatable(secret: Secret) -> bool:
    return secret.is_distinctive and len(secret.value) >= 14


def _repetitions(
    body: bytes, secrets: Iterable[Secret], syntax: Syntax, earlier: list[Finding]
) -> list[Finding]:
    found, taken = [], {(each.start, each.end, each.secret) for each in earlier}
    for secret in secrets:
        spans = [span for spelling in spellings(secret.value) for span in _spans(body, spelling)]
        is_in_path = any(body[at - 1 : at] == b"/" for at, _ in spans)
        is_id = secret.confidence is Confidence.LIKELY and is_in_path
        if not is_id and (syntax is not Syntax.TEXT or secret.confidence > Confidence.NAMED):
            found += [_finding(body, *at, secret) for at in spans if (*at, secret) not in taken]
    are_sure = all(each.secret.confidence > Confidence.NAMED for each in found)
    if syntax is not Syntax.MARKUP or are_sure:
        return found
    places = Places(fold(body))
    return [
        each
        for each in sorted(found, key=lambda each: each.start)
        if each.secret.confidence > Confidence.NAMED or places.at(each.start) is Place.DATA
    ]


def _finding(body: bytes, start: int, end: int, secret: Secret) -> Finding:
    is_bare = secret.value.isdigit() and body[start - 3 : start].rstrip().endswith(b'":')
    return Finding(start, end, secret, start, is_bare)


def _echoed_words(body: bytes, exchange: Exchange) -> Iterator[Finding]:
    """Find a typed password that is an ordinary word, in the answer to it, as a value or text."""
    for secret in typed_passwords(exchange):
        if not secret.is_distinctive and len(secret.value) >= 4 and secret.value != REDACTED:
            word = re.escape(secret.value.encode(errors="replace"))
            shown = rb'(?:value="|": ?"|>|: |is )(%b)(?=["<]|\.?\s*<)' % word
            for match in re.finditer(shown, body):
                yield Finding(*match.span(1), secret, match.start(1))


def _spans(body: bytes, spelling: bytes) -> Iterator[tuple[int, int]]:
    end = 0
    while (start := body.find(spelling, end)) >= 0:
        end = start + len(spelling)
        yield start, end


def _replaced(body: bytes, findings: list[Finding], *, keeps_length: bool) -> bytes:
    pieces, done = [], 0
    for finding in sorted(findings, key=lambda f: (f.start, -f.end, not f.secret.is_guessable)):
        if finding.start < done:
            continue
        secret, length = finding.secret, finding.end - finding.start
        placeholder = REDACTED if secret.is_guessable else padded_placeholder(secret.value, length)
        if finding.is_bare:
            placeholder = "0".ljust(length)
        if keeps_length:  # of a range, which is joined to others
            placeholder = placeholder[:length].ljust(length, "_")
        pieces += [body[done : finding.start], placeholder.encode()]
        done = finding.end
    return b"".join([*pieces, body[done:]]) if pieces else body
