"""Takes passwords and tokens out of an address, and leaves every other byte as it was."""

import hashlib
import re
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
_PAGING = re.compile(r"pag(e|ing|ination)|next|prev|continu|cursor|sync|scroll|start|after")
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


def redact_url(url: str) -> str:
    """`url`, which may be relative, without its secrets. Redacting twice changes nothing more."""
    return _redact(url, 0)


def looks_random(value: str) -> bool:
    """Whether `value` is long and reads as neither words nor a number."""
    return bool(_TOKEN.fullmatch(value)) and not value.isdigit() and not _SLUG.fullmatch(value)


def _redact(url: str, depth: int) -> str:
    url = _USERINFO.sub(r"\1", url)
    path = re.split(r"[?#]", url, maxsplit=1)[0]
    rest = url[len(path) :]
    is_grant = "state=" in rest or "callback" in path or "oauth" in path

    def parameter(match: re.Match[str]) -> str:
        separator, name, value = match.groups()
        return f"{separator}{name}={_redact_value(name, value, depth, is_grant)}"

    if depth and "=" in path.partition("/")[0]:  # a bare query string inside a parameter
        return _PARAMETER.sub(parameter, url)
    path = _PATH_PARAMETER.sub(parameter, _COOKIELESS_SESSION.sub("", path))
    path = _ONE_TIME_PATH.sub(_redact_segment, path)
    return _JWT.sub(lambda jwt: _stand_in(jwt[0]), path + _PARAMETER.sub(parameter, rest))


def _redact_value(name: str, value: str, depth: int, is_grant: bool) -> str:
    if not value or re.fullmatch(STAND_IN, value):
        return value
    name, plain = re.sub(r"^amp;|[\W_]", "", unquote(name).lower()), unquote(value)
    if _SECRET_NAME.fullmatch(name):
        return REDACTED
    if _LIKELY_NAME.fullmatch(name) and not _PAGING.search(name):
        if not _WORD_OR_NUMBER.fullmatch(plain):
            return _stand_in(plain)
    elif _POSSIBLE_NAME.fullmatch(name) and (
        looks_random(plain) or (name == "code" and is_grant and len(plain) >= 6)
    ):
        return _stand_in(plain)
    if not re.search(r"[?&#;@%/]" if depth else r"[=@%/]", plain):
        return value
    if depth == _MAX_NESTING:
        return _stand_in(plain)
    # Another address may be nested here, as it stands or escaped.
    inner = _redact(plain, depth + 1)
    if inner == plain:
        return value
    return inner if plain == value else quote(inner, safe="")


def _redact_segment(match: re.Match[str]) -> str:
    is_token = looks_random(match[2]) and not match[2].startswith(REDACTED)
    return match[1] + _stand_in(match[2]) if is_token else match[0]


def _stand_in(value: str) -> str:
    """Keeps two pages apart that differ only in `value`, with too few bits to give a token back."""
    return f"{REDACTED}-{hashlib.sha256(value.encode(errors='replace')).hexdigest()[:8]}"
