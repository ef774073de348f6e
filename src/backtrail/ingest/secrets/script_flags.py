"""Which of the cookies that a page's scripts name were set, so that its replay gets past a gate.

No cookie is kept as it was sent. A name is noted only if the stored script spells it out, and with
a value only if that is a yes or no, a digit, or a word of the same script.
"""

import re

from backtrail.store.bodies import decoded_start
from backtrail.store.exchange import Exchange

FLAGS_HEADER = "Backtrail-Script-Flags"  # of the request

_MOST_COOKIES = 60
_MOST_BYTES = 2**21
_NAME = re.compile(r"[\w.-]{1,40}", re.ASCII)
_FLAG = re.compile(r"(?i)[0-9]|true|false|yes|no|on|off")
_WORD = re.compile(r"[A-Za-z-]{1,12}")
# Scripts tend to ask only whether these are there. A made-up language or zone would break them.
_GATE = re.compile(r"(?i)auth|log(ged)?.?in|sign|sess|sid|token|jwt|user|member|accept|agree|seen")
_UNREADABLE = re.compile(r"(?i);\s*(httponly|max-age=[0-]|expires=[^;]*19[67]\d)")
_INLINE_SCRIPT = re.compile(rb"(?is)<script\b[^<>]*+>(.*?)(?:</script|\Z)")
_PAIR = re.compile(rf"{_NAME.pattern}=[\w.-]{{1,12}}", re.ASCII)


def script_flags(sent: Exchange, redacted: Exchange) -> str:
    """The value for FLAGS_HEADER; empty if there is nothing to note."""
    is_markup = "html" in sent.media_type
    cookies = _cookies(sent) if is_markup or "script" in sent.media_type else {}
    code = decoded_start(redacted, _MOST_BYTES) if cookies else b""
    if is_markup:
        code = b"\n".join(_INLINE_SCRIPT.findall(code))
    if b"ookie" not in code:
        return ""
    values = ((name, _placeholder(name, value, code)) for name, value in cookies.items())
    return "; ".join(f"{name}={value}" for name, value in values if value)


def noted_flags(exchange: Exchange) -> list[str]:
    """The valid `name=value` pairs in FLAGS_HEADER. An imported file may have anything there."""
    pairs = exchange.request_headers.get(FLAGS_HEADER).split("; ")
    return list(filter(_PAIR.fullmatch, pairs[:_MOST_COOKIES]))


def _cookies(exchange: Exchange) -> dict[str, str]:
    """The cookies that may be worth noting, as they stood once the response had arrived."""
    pairs = [
        pair
        for name, value in exchange.request_headers
        if name.lower() == "cookie"
        for pair in value.split(";")
    ]
    for name, value in exchange.response_headers:
        if name.lower() == "set-cookie":
            pairs.append(value.partition("=" if _UNREADABLE.search(value) else ";")[0])
    cookies = {name.strip(): value.strip() for name, _, value in (p.partition("=") for p in pairs)}
    return {
        name: value
        for name, value in list(cookies.items())[:_MOST_COOKIES]
        if value and _NAME.fullmatch(name)
        if _FLAG.fullmatch(value) or _WORD.fullmatch(value) or _GATE.search(name)
    }


def _placeholder(name: str, value: str, code: bytes) -> str:
    if not _spells(code, name):
        return ""
    if _FLAG.fullmatch(value) or (_WORD.fullmatch(value) and _spells(code, value)):
        return value
    if value.startswith("eyJ"):
        return "e30.e30.e30"  # an empty JSON Web Token
    return "1" if _GATE.search(name) else ""


def _spells(code: bytes, word: str) -> bool:
    """Whether it stands in a string or a pattern, on its own or as one side of `name=value`."""
    escaped = re.escape(word.encode())
    return bool(re.search(rb"""%b(?<=["'`/=;)^* ]%b)(?:["'`/;]|\\?=)""" % (escaped, escaped), code))
