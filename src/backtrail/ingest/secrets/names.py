"""Which names are those of credentials, and which of their values are real ones."""

import re
from enum import Enum, auto
from functools import lru_cache

from backtrail.ingest.url_secrets import PAGING, REDACTED, is_slug, looks_random


class Kind(Enum):
    PASSWORD = auto()  # chosen by a person, so not even a fingerprint of it may stay
    TOKEN = auto()
    VAGUE = auto()  # a token in a form, or where a sign-in is spoken of
    DIGITS = auto()  # a card's security code, a PIN, a one-time code
    CODES = auto()  # a list of recovery codes


_KEY_USES = (
    *("api", "access", "secret", "private", "signing", "license", "licence", "session", "sess"),
    *("auth", "master", "encryption", "subscription", "account", "recovery", "stream", "form"),
)
_CODE_USES = ("recovery", "backup", "scratch", "unused", "security", "auth", "authorization")
_JOINTS = ("", "_", "-")

# Every name below has one of these in it, so a body is searched for them alone.
STEMS = (
    *("token", "secret", "passw", "passphrase", "passcode", "pwd", "kennwort", "csrf", "xsrf"),
    *("jwt", "bearer", "authorization", "credential", "connectionstring", "wpnonce", "crumb"),
    *("sessid", "samlresponse", "samlart", "wresult", "cvv", "cvc", "cc-csc", "totp", "one-time"),
    *('"otp', '"pin"', '"code"', "'code'", '"fkey"'),
    *(f"session{joint}id" for joint in _JOINTS),
    *(f"{use}{joint}key" for use in _KEY_USES for joint in _JOINTS),
    *(f"{use}{joint}code" for use in _CODE_USES for joint in _JOINTS),
)

# Names are compared in lower case, without punctuation or a final number.
_NAMES = {
    Kind.PASSWORD: re.compile(
        r"(?!.*(forgot|reset|change|show|hide|enter|invalid|wrong|lost|toggle|label|error|missing))"
        r".*(pass(word|wd|wort|phrase|code)|kennwort|pwd)(hash|confirm(ation)?|again)?"
    ),
    Kind.DIGITS: re.compile(r".*(cv[vc]|securitycode)|cccsc|pin|t?otp(code)?|onetimecode"),
    Kind.CODES: re.compile(r".*(recovery|backup|scratch|unused)codes?"),
    Kind.VAGUE: re.compile(r"token|code|fkey|crumb"),
    Kind.TOKEN: re.compile(
        r"(?!.*(design|theme|colou?r|cancel|tracking|idempotency))"
        r".*(token|secret|jwt|bearer|authorization|credentials?|connectionstring|wpnonce"
        rf"|sess(ion)?id|[cx]srf(key|hash|nonce|code)?|({'|'.join(_KEY_USES)})keys?"
        r"|secretkeybase|auth(orization)?code|totp(key|seed))(value|pem)?|saml(response|art)|wresult"
    ),
}

_TOKEN = re.compile(r"(?![/.#$*]\w{0,12}[/.-]|https?:|0x[0-9a-fA-F]{40}$)[\w.~+/=:|*!%$;@#^-]{8,}")
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY")
_PLACEHOLDER = re.compile(
    r"(?i)(?<![a-z])(your|insert|replace|placeholder|undefined|changeme)|x{8}|\*{3}|0{8}-0{4}"
)
# What constants and translations hold: the name of a field, not its value.
_NAMING = re.compile(
    r"(?:^|[-_.:/ ])(?i:token|secret|key|pass(word)?|[cx]srf|auth|session)|Token|Key|Secret|Pass"
    r"|(?i:[cx]srf)"
)
_WORDS = re.compile(r"#.*|[A-Za-z][a-z]++(?:[_.]?[A-Z][a-z]++|\.[a-z]++)+")
_NO_PASSWORD = re.compile(
    r"[A-Z][a-z]+:?|[A-Z]+|[a-z]+(?:[A-Z][a-z]+)+|(?:[/#.<{\[$%]|https?:).*|[*•●x]+"
    r"|string|text|true|false|null|none|hidden|required|optional|input|mot de passe|wachtwoord"
)
_PASSPHRASE = re.compile(r"[a-z]+( [a-z]+){3,}")


@lru_cache(maxsize=4096)
def kind_of(name: bytes) -> Kind | None:
    """The kind of credential that a lower-case name stands for, if any."""
    plain = re.sub(r"[\W_]", "", name.decode("latin-1")).rstrip("0123456789")
    kind = next((kind for kind, names in _NAMES.items() if names.fullmatch(plain)), None)
    return None if plain.endswith("token") and PAGING.search(plain) else kind


def is_real(kind: Kind, value: str) -> bool:
    """Whether a value is a credential, and not a label, a placeholder or a field's name."""
    if REDACTED in value or _PLACEHOLDER.search(value, 0, 80):
        return False
    match kind:
        case Kind.DIGITS:
            return value.isdigit() and 3 <= len(value) <= 8 and int(value) > 0
        case Kind.CODES:
            return bool(re.fullmatch(r"[\w-]{4,64}( [\w-]{3,8})?", value)) and not value.istitle()
        case Kind.PASSWORD:
            return _is_password(value)
        case Kind.VAGUE:
            return looks_random(value) and _is_token(value)
    return bool(_PRIVATE_KEY.match(value)) or _is_token(value)


def _is_token(value: str) -> bool:
    if not _TOKEN.fullmatch(value):
        return False
    if re.search(r"\d", value):
        return len(value) >= 16 or not is_slug(value) or not value[0].isalpha()
    is_name = _WORDS.fullmatch(value) or (len(value) < 32 and _NAMING.search(value))
    return len(value) >= 12 and not is_name


def _is_password(value: str) -> bool:
    has_digit = re.search(r"\d", value)
    if len(value) < 4 or _NO_PASSWORD.fullmatch(value):
        return False
    if " " in value:
        return bool(_PASSPHRASE.fullmatch(value)) and "pass" not in value
    if re.fullmatch(r"(?i)[a-z_-]*password[a-z_-]*\d?", value) and _NAMING.search(value):
        return False
    return bool(has_digit) or (value.isascii() and not _NAMING.search(value))
