"""Finds the secrets that a body's own structure gives away.

One pass looks for stems such as `token` in a folded copy. Only the places that it finds are read.
"""

import html
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from urllib.parse import unquote

from ahocorasick_rs import BytesAhoCorasick, Implementation, MatchKind

from backtrail.ingest.secrets import cards, names
from backtrail.ingest.secrets.known import Confidence, Secret, spellings
from backtrail.ingest.secrets.markup import TAG_REST, Place, Places, is_in_code, is_in_writing
from backtrail.ingest.secrets.names import Kind, is_real, kind_of
from backtrail.ingest.url_secrets import JWT, PAGING, REDACTED, is_slug, secrets_in_url

_FOLD = bytes.maketrans(
    b"ABCDEFGHIJKLMNOPQRSTUVWXYZ123456789", b"abcdefghijklmnopqrstuvwxyz000000000"
)
_PARAMETERS = ("key", "sig", "code", "sid", "auth", "ticket", "session", "pass", "hmac")
_PATHS = ("login", "sign", "auth/", "magic", "verif", "confirm", "invit", "reset", "activat")
_ADDRESS_STEMS = (
    *(f"{start}{name}=" for name in _PARAMETERS for start in ("?", "&", ";", "u0000")),
    *(f"/{word}" for word in (*_PATHS, "recover", "unsubscribe")),
    "signature=",
    *(f"{scheme}://" for scheme in ("postgres", "postgresql", "mysql", "redis", "mongodb")),
)
_SHAPE_STEMS = ("eyj", "ghp_", "gho_", "github_pat_", "glpat-", "xoxb-", "xoxp-", "k_live_")

_NAME_START = re.compile(rb"[\w-]{0,48}")  # in reversed text
_NAME_END = re.compile(rb"[\w-]{0,24}]?")
_QUOTE = rb"""(?:\\{0,3}["'`]|&quot;|&#0?3[49];|&#x2[27];|\\u002[27]|\\x2[27])"""
_STRING = (
    rb"(?P<quote>%b)(?P<scheme>(?i:bearer|basic|token) )?(?P<value>"
    rb"(?:(?!(?P=quote))(?:[^\\\n<]|\\.)){1,16000}+)(?P=quote)" % _QUOTE
)
_ASSIGNED = re.compile(
    rb"(?P<closing>%b)?]?(?P<gap>\s{0,20}[:=]\s{0,20})(?:%b|(?P<list>\[)|(?P<number>\d{3,8})\b)"
    % (_QUOTE, _STRING)
)
_ITEM = re.compile(rb"\s*+%b\s*+,?" % _STRING)
_PAIRED = re.compile(rb"%b\s*+,\s*+%b?[vV]alue%b?\s*+:\s*+%b" % (_QUOTE, _QUOTE, _QUOTE, _STRING))
_ELEMENT = re.compile(rb"(?: [^<>]{0,200})?>\s*+(?:<!\[CDATA\[)?(?P<value>[^<\]]{1,16000}+)")
_FIELD_START = re.compile(rb"<(input|meta|textarea|add|property|param|entry)\b")
_FIELD = re.compile(_FIELD_START.pattern + TAG_REST, re.IGNORECASE)
_ATTRIBUTE = re.compile(rb"""([\w:-]++)(?:\s*+=\s*+(?:\\?"([^"]*?)\\?"|'([^']*+)'|([^\s>]++)))?""")
_ADDRESS_START = re.compile(rb"""[^\s"'`<>(),]{0,2000}""")  # in reversed text
_ADDRESS_END = re.compile(
    rb"""(?:[^\s"'`<>()\\&]++|\\/|\\u00(?:26|3[dD]|2[fF])|&(?!quot;|#3[49];))*+"""
)
_SHAPED = re.compile(
    rf"{JWT}|(?<![\w-])(?:gh[po]_|github_pat_|glpat-|xox[bp]-|[sr]k_live_)[\w-]{{20,}}".encode()
)
_SIGN_IN = re.compile(
    rb"auth(?!or)|log[_-]?in|sign[_-]?(?:in|up)|session|credential|[cx]srf|refresh|bearer"
    rb"|(?<![a-z])(?:user|viewer|expires)"
)
_NOT_TYPED_INTO = {b"submit", b"button", b"checkbox", b"radio", b"reset", b"image"}
_MAX_UNCLOSED = 8
_MANY_CARDS = 3  # a page that shows so many is listing test numbers


@dataclass(frozen=True, slots=True)
class Finding:
    start: int
    end: int
    secret: Secret
    anchor: int  # the position whose place decides whether it counts
    is_bare: bool = False  # a number without quotes, which must stay a number
    in_text: bool = False  # whether it also counts in what a reader sees


def fold(body: bytes) -> bytes:
    """The body in lower case, and with every digit a zero."""
    return body.translate(_FOLD)


class Finder:
    def __init__(self, body: bytes, url: str, *, is_markup: bool, is_personal: bool) -> None:
        self._body, self._folded = body, fold(body)
        self._is_markup, self._is_personal = is_markup, is_personal
        self._is_sign_in = bool(_SIGN_IN.search(url.partition("?")[0].lower().encode()))
        # How far each reader has come, so that none reads a byte twice.
        self._name_end = self._address_end = self._field_end = self._shape_end = self._card_end = 0
        self._unclosed = self._tags_sought = 0

    def findings(self) -> list[Finding]:
        stems, readers = _stems()
        found = [
            finding
            for index, start, end in stems.find_matches_as_indexes(self._folded)
            for finding in readers[index](self, start, end)
        ]
        return self._outside_text(found) if self._is_markup and found else found

    def _outside_text(self, found: list[Finding]) -> list[Finding]:
        places, kept, shown = Places(self._folded), [], []
        for finding in sorted(found, key=lambda finding: finding.anchor):
            if places.at(finding.anchor) is Place.DATA:
                kept.append(finding)
            elif finding.in_text and not is_in_code(self._folded, finding.start):
                shown.append(finding)
        is_list = len({finding.secret for finding in shown}) >= _MANY_CARDS
        return kept if is_list and not self._is_personal else kept + shown

    def _named(self, start: int, end: int) -> Iterator[Finding]:
        """Find the value of a key, attribute, element, field or parameter whose name has a stem."""
        if start < self._name_end:
            return
        folded = self._folded
        start, end = start + (folded[start] in b"\"'"), end - (folded[end - 1] in b"\"'")
        start -= _length(_NAME_START, folded[max(start - 48, 0) : start][::-1])
        self._name_end = end = end + _length(_NAME_END, folded[end : end + 25])
        before, kind = folded[start - 1 : start], kind_of(folded[start:end])
        is_parameter = before in b"?&;%" or folded.startswith(b"u0000", start)
        if before == b"/" or (is_parameter and folded.startswith((b"=", b"%0d", b"\\u000d"), end)):
            yield from self._address(start, end)
        if kind is None:
            return
        if assigned := _ASSIGNED.match(self._body, end):
            yield from self._assigned(kind, start, assigned)
        elif before in b"<:" and (element := _ELEMENT.match(self._body, end)):
            tag = folded.rfind(b"<", max(start - 20, 0), start)
            if tag >= 0 and re.fullmatch(rb"<(\w+:)?", folded[tag:start]):
                yield from self._value(self._in_context(kind, start), element, start)
        elif paired := _PAIRED.match(self._body, end):
            yield from self._value(kind, paired, start)
        else:
            yield from self._field(start)

    def _assigned(
        self, kind: Kind | None, start: int, assigned: re.Match[bytes]
    ) -> Iterator[Finding]:
        closing = assigned["closing"]
        # A key in plain quotes is data. Code samples are escaped, and have spaces.
        is_data = closing == b'"' or (closing and assigned["gap"] == b":")
        if not is_data and is_in_writing(self._folded, start - len(closing or b"")):
            return
        kind = self._in_context(kind, start)
        if assigned["value"]:
            yield from self._value(kind, assigned, start)
        elif assigned["list"]:
            position = assigned.end()
            while item := _ITEM.match(self._body, position):
                yield from self._value(kind, item, start)
                position = self._name_end = item.end()
        elif kind is Kind.DIGITS and closing and is_real(kind, assigned["number"].decode()):
            secret = Secret(assigned["number"].decode(), Confidence.NAMED, is_guessable=True)
            yield Finding(*assigned.span("number"), secret, start, is_bare=True)

    def _in_context(self, kind: Kind | None, start: int) -> Kind | None:
        """Decide on a vague name by what is near: `token` also names cursors and products."""
        if kind is not Kind.VAGUE:
            return kind
        nearby = self._folded[max(start - 150, 0) : start + 250]
        is_paging = PAGING.search(self._folded[max(start - 30, 0) : start].decode("latin-1"))
        is_token = self._folded.startswith((b"token", b"_token"), start) and not is_paging
        return Kind.TOKEN if is_token and (self._is_sign_in or _SIGN_IN.search(nearby)) else None

    def _value(self, kind: Kind | None, match: re.Match[bytes], anchor: int) -> Iterator[Finding]:
        written = match["value"].rstrip()
        if kind and is_real(kind, value := _unescaped(written)):
            secret = Secret(
                value, Confidence.NAMED, kind in (Kind.PASSWORD, Kind.DIGITS, Kind.CODES)
            )
            yield Finding(match.start("value"), match.start("value") + len(written), secret, anchor)

    def _field(self, position: int) -> Iterator[Finding]:
        """Find the value of an `<input>`, a `<meta>` or a setting whose name is a credential's."""
        latest = self._folded.rfind(b"<", self._tags_sought, position)
        self._tags_sought = position
        if latest < self._field_end or not _FIELD_START.match(self._folded, latest):
            return
        # Only so many are read to the end of the body in vain.
        limit = len(self._body) if self._unclosed < _MAX_UNCLOSED else position + 500
        if not (tag := _FIELD.match(self._body, latest, limit)):
            self._unclosed += 1
            return
        self._field_end = tag.end()
        attributes = {
            each[1].lower(): each.span(each.lastindex or 1)
            for each in _ATTRIBUTE.finditer(self._body, tag.end(1), tag.end())
        }
        said = {name: self._folded[start:end] for name, (start, end) in attributes.items()}
        labels = (b"type", b"autocomplete", b"name", b"id", b"key", b"property")
        kind = next(filter(None, (kind_of(said.get(name, b"")[:80]) for name in labels)), None)
        span = attributes.get(b"value") or attributes.get(b"content")
        if tag[1].lower() == b"textarea":
            span = tag.end(), max(self._folded.find(b"<", tag.end()), tag.end())
        if kind is None or span is None or said.get(b"type") in _NOT_TYPED_INTO:
            return
        value = _unescaped(self._body[slice(*span)])
        if kind is Kind.PASSWORD and tag[1].lower() == b"input":
            is_secret = bool(value.strip("*• ")) and not value.startswith((REDACTED, "{{", "${"))
            is_secret = is_secret and not (b"\\" in tag[0] and is_in_writing(self._folded, latest))
        elif said.get(b"name", b"").lstrip(b"_") in (b"token", b"code") or value.startswith("<"):
            is_secret = said.get(b"type") == b"hidden" and len(value) >= 8 and not is_slug(value)
            is_secret = (is_secret and REDACTED not in value) or is_real(kind, value)
        else:
            is_secret = is_real(kind, value) or is_real(
                kind, "".join(value.split("\n")).replace("\r", "")
            )
        if is_secret:
            secret = Secret(value, Confidence.NAMED, kind in (Kind.PASSWORD, Kind.DIGITS))
            yield Finding(*span, secret, latest, in_text=tag[1].lower() == b"textarea")

    def _address(self, start: int, end: int) -> Iterator[Finding]:
        """Find what would be redacted in an address if it were asked for."""
        if start < self._address_end:
            return
        body = self._body
        start -= _length(_ADDRESS_START, body[max(start - 2000, self._address_end) : start][::-1])
        rest = _ADDRESS_END.match(body, end)
        self._address_end = end = rest.end() if rest else end
        written = body[start:end]
        if not re.search(rb"[=@%]|[^/]{16}", written):
            return
        address = _unescaped(written)
        found = [v for v in secrets_in_url(address) if is_real(Kind.TOKEN, v)]
        is_seed = "otpauth:" in unquote(address)
        if not found or (not is_seed and is_in_writing(self._folded, start)):
            return
        for value in found[:20]:
            is_certain = is_seed or f"/{value}" in address  # a link's text often repeats it
            secret = Secret(value, Confidence.CERTAIN if is_certain else Confidence.NAMED)
            for spelling in spellings(value):
                if (at := body.rfind(spelling, start, end)) >= 0:
                    yield Finding(at, at + len(spelling), secret, at, in_text=is_seed)

    def _shaped(self, start: int, _: int) -> Iterator[Finding]:
        """Find a token whose own form says what it is, whatever it is called."""
        if start < self._shape_end:
            return
        start -= self._folded.startswith(b"k_live_", start)
        self._shape_end = start + _length(re.compile(rb"[\w-]*"), self._body[start : start + 2000])
        token = _SHAPED.match(self._body, start)
        if token and is_real(Kind.TOKEN, token[0].decode()):
            self._shape_end = token.end()
            if not is_in_writing(self._folded, start):
                yield Finding(*token.span(), Secret(token[0].decode(), Confidence.NAMED), start)

    def _card(self, start: int, _: int) -> Iterator[Finding]:
        number = cards.NUMBER.match(self._body, start)
        if not (number and cards.is_card_number(number[0])):
            return
        folded, end = self._folded, number.end()
        before, after = folded[max(start - 200, 0) : start], folded[end : end + 60]
        is_labelled = cards.LABEL.search(before[-120:] + after)
        words = re.sub(rb"<[^<>]*>|[\w.-]*[@/][\w./-]*", b" ", before + after)
        is_example = before[:-1].endswith(b"placeholder=") or (
            cards.EXAMPLE.search(words) and b" " in before[-2:] + after[:1]
        )
        is_alone = before.rstrip().endswith((b">", b":", b'"')) or self._is_personal
        if (is_labelled or number[1]) and not is_example:
            secret = Secret(number[0].decode(), Confidence.NAMED, is_guessable=True)
            is_bare = re.search(rb'"\s*:\s*$', before) and after.lstrip()[:1] in (b",", b"}")
            yield Finding(start, end, secret, start, bool(is_bare), in_text=is_alone)


_Reader = Callable[[Finder, int, int], Iterator[Finding]]


@cache
def _stems() -> tuple[BytesAhoCorasick, list[_Reader]]:
    readers: dict[str, _Reader] = {
        **dict.fromkeys(names.STEMS, Finder._named),
        **dict.fromkeys(_ADDRESS_STEMS, Finder._address),
        **dict.fromkeys(_SHAPE_STEMS, Finder._shaped),
        **dict.fromkeys(cards.STEMS, Finder._card),
    }
    stems = [stem.encode() for stem in readers]
    return BytesAhoCorasick(stems, MatchKind.Standard, Implementation.DFA), list(readers.values())


def _length(pattern: re.Pattern[bytes], text: bytes) -> int:
    match = pattern.match(text)
    return match.end() if match else 0


def _unescaped(written: bytes) -> str:
    text = written.decode(errors="replace")
    if "\\" in text:
        text = re.sub(r"\\+u(00[2-7][0-9a-fA-F])", lambda m: chr(int(m[1], 16)), text)
        text = re.sub(r"\\+/", "/", text)
    return re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), text)
