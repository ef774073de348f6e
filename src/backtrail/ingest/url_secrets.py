"""Takes passwords and tokens out of an address, and leaves every other byte as it was."""

import hashlib
import re
from collections.abc import Mapping
from functools import lru_cache
from urllib.parse import quote, unquote

REDACTED = "REDACTED"
STAND_IN = rf"{REDACTED}(-[0-9a-f]{{8}})?"
JWT = r"(?<![\w-])eyJ[\w-]{8,2000}\.[\w-]{8,}\.[\w-]*"

_MAX_NESTING = 6

# Names are compared in lower case, without punctuation.
_SECRET_NAME = re.compile(
    r".*(password|passwd|passwort|passphrase|passcode|kennwort|motdepasse|contrasena)\d?"
    r"|password(confirm\w*|again)|pwd?|senha|otp|totp|jwt|bearer|authorization|cvv|cvc|cardnumber"
    r"|.*(access|refresh|auth|api|bearer|session|security|private|csrf|xsrf|login)token"
    r"|(id|authenticity|reset|resetpassword|requestverification|csrfmiddleware)token|idtokenhint"
    r"|.*(api|secret|private|subscription)key|.*(client|app|api|consumer|token)secret"
    r"|(j|asp|aspnet)sessionid|phpsessid|cftoken|sesskey|csrf|xsrf|wpnonce"
    r"|oauth(verifier|signature)|codeverifier|clientassertion|samlresponse|samlart"
    r"|x(amz|goog)(signature|credential)|awsaccesskeyid"
)
# These often name a secret but may also choose the page, so the value decides.
_LIKELY_NAME = re.compile(
    r".*token|secret|pass|auth|sig|signature|hmac|sessionid|.*(auth|access)(key|code)"
)
_POSSIBLE_NAME = re.compile(
    r"code|key|sid|sess|session|ticket|appid|credentials?|rlkey|oobcode"
    r"|(reset|activation|confirm|confirmation|verify|verification|login|invite|license)(key|code)"
)
PAGING = re.compile(r"pag(e|ing|ination)|next|prev|continu|cursor|sync|scroll|start|after")
_PLAIN = r"(?:[A-Za-z][a-z]{0,15}|[A-Z]{2,12}|\d{1,8}|0x[0-9a-fA-F]{40})"
_WORD_OR_NUMBER = re.compile(r"[A-Za-z][a-z]{0,9}|[A-Z]{1,5}|\d{1,5}|0x[0-9a-fA-F]{40}")
_SLUG = re.compile(rf"{_PLAIN}(?:[-_.+/:]{_PLAIN})*")
_TOKEN = re.compile(r"[\w.~+/=:|*!-]{16,}", re.ASCII)

_USERINFO = re.compile(r"(^//|://)[^/?#\s]*@")
_PATH_PARAMETER = re.compile(r"(;)([\w.-]+)=([^;/]*)")
_PARAMETER = re.compile(r"(^|[?&#;])([^?&#;=]*)=([^&#]*)")
_COOKIELESS_SESSION = re.compile(r"/\((?:[A-Z]\([\w-]{20,}\))+\)(?=/)")
_ONE_TIME_PATH = re.compile(
    r"(/(?:(?:password[-_]?)?reset(?:[-_]?password)?|magic[-_]?link|token|activate|invite"
    r"|(?:verify|confirm)(?:[-_]?email)?|unsubscribe)/(?:\w{1,8}/)?)([^/]+)",
    re.IGNORECASE,
)
_JWT = re.compile(JWT)
_SIGN_IN_WORD = (
    r"(?:(?:log|sign)[-_]?in|auth(?:enticate)?|magic|passwordless|one[-_]?time|verif(?:y|ication)"
    r"|confirm(?:ation)?|invit(?:e|ation)s?|recover|reset|activat(?:e|ion))"
)
_FILLER = r"(?:accept|account|by|callback|code|e-?mail|key|link|password|token|user|with)"
_MAGIC_LINK = re.compile(
    rf"(/(?:{_FILLER}[-_]?)?{_SIGN_IN_WORD}(?:[-_/]?(?:{_SIGN_IN_WORD}|{_FILLER})){{0,3}}"
    r"/(?:\d{1,10}/)?)((?![^/]*\.\w{2,5}(?:/|$))[^/]{16,})",
    re.IGNORECASE,
)
# Unsigned, with `{"exp":9999999999}` as its claims: pages decode their tokens, and would fail.
_BLANK_JWT = "eyJhbGciOiJub25lIn0.eyJleHAiOjk5OTk5OTk5OTl9."
_PADDED_STAND_IN = re.compile(rf"(?:{re.escape(_BLANK_JWT)})?({REDACTED}-[0-9a-f]{{8}})_*")


def redact_url(url: str) -> str:
    """`url`, which may be relative, without its secrets. Redacting twice changes nothing more."""
    return _redacted(url)[0]


def redact_url_for_id(url: str) -> str:
    """`url` as release 0.1.0 redacted it, since an imported record's id must never change."""
    if _redacted(url) == (url, {}) and REDACTED not in url:  # it hid no more than is hidden today
        return url
    return _Redaction(knows_magic_links=False).of(url)


def secrets_in_url(url: str) -> Mapping[str, str]:
    """What `redact_url` takes out, unescaped, with what it puts there."""
    return _redacted(url)[1]


def looks_random(value: str) -> bool:
    """Whether `value` is long and reads as neither words nor a number."""
    return bool(_TOKEN.fullmatch(value)) and not value.isdigit() and not is_slug(value)


def is_slug(value: str) -> bool:
    """Whether `value` is only words and short numbers, with punctuation between them."""
    return bool(_SLUG.fullmatch(value))


def placeholder(value: str) -> str:
    """A placeholder for a secret.

    It keeps two pages apart that differ only in `value`, with too few bits to give a token back.
    """
    return f"{REDACTED}-{hashlib.sha256(value.encode(errors='replace')).hexdigest()[:8]}"


def padded_placeholder(value: str, length: int) -> str:
    """A placeholder of a given length, for a body whose format may count bytes.

    In an address it becomes `placeholder` again.
    """
    short = placeholder(value)
    is_jwt = _JWT.fullmatch(value) and length >= len(_BLANK_JWT + short)
    return (_BLANK_JWT + short if is_jwt else short).ljust(length, "_")


def without_padding(url: str) -> str:
    return _PADDED_STAND_IN.sub(r"\1", url) if REDACTED in url else url


@lru_cache(maxsize=64)  # several steps ask about each address
def _redacted(url: str) -> tuple[str, Mapping[str, str]]:
    redaction = _Redaction()
    return redaction.of(without_padding(url)), redaction.found


class _Redaction:
    def __init__(self, *, knows_magic_links: bool = True) -> None:
        self.found: dict[str, str] = {}
        self._knows_magic_links = knows_magic_links

    def of(self, url: str, depth: int = 0) -> str:
        url = _USERINFO.sub(self._userinfo, url)
        path = re.split(r"[?#]", url, maxsplit=1)[0]
        rest = url[len(path) :]
        is_grant = "state=" in rest or "callback" in path or "oauth" in path

        def parameter(match: re.Match[str]) -> str:
            separator, name, value = match.groups()
            return f"{separator}{name}={self._value(name, value, depth, is_grant)}"

        if depth and "=" in path.partition("/")[0]:  # a bare query string inside a parameter
            return _PARAMETER.sub(parameter, url)
        path = _PATH_PARAMETER.sub(parameter, _COOKIELESS_SESSION.sub("", path))
        path = _ONE_TIME_PATH.sub(self._segment, path)
        url = path + _PARAMETER.sub(parameter, rest)
        url = _JWT.sub(lambda jwt: self._hide(jwt[0]), url)
        if self._knows_magic_links:
            path = re.split(r"[?#]", url, maxsplit=1)[0]
            url = _MAGIC_LINK.sub(self._escaped_segment, path) + url[len(path) :]
        return url

    def _value(self, name: str, value: str, depth: int, is_grant: bool) -> str:
        if not value:
            return value
        name, plain = re.sub(r"^amp;|[\W_]", "", unquote(name).lower()), unquote(value)
        if re.fullmatch(STAND_IN, value):
            return REDACTED if _SECRET_NAME.fullmatch(name) else value
        if _SECRET_NAME.fullmatch(name):
            self.found[plain] = REDACTED
            return REDACTED
        if _LIKELY_NAME.fullmatch(name) and not PAGING.search(name):
            if not _WORD_OR_NUMBER.fullmatch(plain):
                return self._hide(plain)
        elif _POSSIBLE_NAME.fullmatch(name) and (
            looks_random(plain) or (name == "code" and is_grant and len(plain) >= 6)
        ):
            return self._hide(plain)
        if not re.search(r"[?&#;@%/]" if depth else r"[=@%/]", plain):
            return value
        if depth == _MAX_NESTING:
            return self._hide(plain)
        # Another address may be nested here, as it stands or escaped.
        inner = self.of(plain, depth + 1)
        if inner == plain:
            return value
        return inner if plain == value else quote(inner, safe="")

    def _userinfo(self, match: re.Match[str]) -> str:
        if password := match[0][len(match[1]) : -1].partition(":")[2]:
            self.found[unquote(password)] = REDACTED
        return match[1]

    def _segment(self, match: re.Match[str]) -> str:
        is_token = looks_random(match[2]) and not match[2].startswith(REDACTED)
        return match[1] + self._hide(match[2]) if is_token else match[0]

    def _escaped_segment(self, match: re.Match[str]) -> str:
        plain = unquote(match[2])
        has_noise = any(len(word) >= 8 and not is_slug(word) for word in re.split("[-_.]", plain))
        is_token = has_noise and looks_random(plain) and REDACTED not in plain
        return match[1] + self._hide(plain) if is_token else match[0]

    def _hide(self, value: str) -> str:
        self.found[value] = placeholder(value)
        return self.found[value]
