"""Recognises a page that shows recovery codes, a new key, or the seed for an authenticator."""

import re
from collections import Counter

from ahocorasick_rs import BytesAhoCorasick

from backtrail.ingest.privacy.screen import Screen
from backtrail.ingest.url_secrets import REDACTED, is_slug, looks_random

_CODES = (
    *("recovery code", "backup code", "backup token", "backup verification code", "recovery key"),
    *("wiederherstellungscode", "backup-code", "codes de récupération", "codes de secours"),
    *("códigos de recuperaci", "códigos de recuperaç", "codici di recupero", "herstelcode"),
)
_SHOWN_ONCE = (
    *("see it again", "view it again", "shown again", "displayed again", "access it again"),
    *(
        "shown once",
        "shown only once",
        "displayed only once",
        "displayed once",
        "copy your new",
        "only time",
    ),
)
_KEYS = (
    *("api key", "api token", "access token", "auth token", "secret key", "access key"),
    *("client secret", "app password", "api-schlüssel", "clé api", "clave api"),
)
_SEEDS = ("authenticator", "otpauth:")
_PHRASES = BytesAhoCorasick([each.encode() for each in (*_CODES, *_SHOWN_ONCE, *_KEYS, *_SEEDS)])

_CODE = re.compile(r"[A-Za-z\d]{8,24}|[A-Za-z\d]{4,6}(-[A-Za-z\d]{4,6}){1,7}")
_SEED = re.compile(
    r"(?<!\w)(?=.{0,39}[2-7])(?:[A-Z2-7]{16,64}|(?:[A-Za-z2-7]{4} ){7}[A-Za-z2-7]{4})\b"
)
_FILE_NAME = re.compile(
    r"(?i)(recovery|backup)[-_ ]?(codes|key)|(access|api)[-_]?keys?\b|credentials"
)
_NO_KEY = re.compile(f"^(http|0x|SHA256:|{REDACTED})|EXAMPLE")
_FEWEST_CODES = 4
_MAX_SMALL_PRINT = 1500


def may_show_keys(html: bytes) -> bool:
    return bool(_PHRASES.find_matches_as_indexes(html.lower()))


def shows_keys(page: Screen, *, is_signed_in: bool) -> bool:
    """Whether it shows real keys. A manual has samples too, but more prose and no sign-in."""
    is_signed_in = is_signed_in or page.can_sign_out
    if page.is_article and not (page.can_sign_out and page.prose <= _MAX_SMALL_PRINT):
        return False
    text = " ".join(page.words)
    said, named = text.lower(), "\n".join([*page.headings, page.labels])
    has_key = any(map(_is_key, page.words))
    if any(phrase in named for phrase in _CODES) and (has_key or _lists_codes(text)):
        return True
    if any(phrase in said for phrase in _SHOWN_ONCE) and has_key:
        return bool(re.search("token|key|secret|password", said + named))
    if any(phrase in said for phrase in _SEEDS) and _SEED.search(text):
        return True
    return is_signed_in and has_key and not page.is_article and any(k in named for k in _KEYS)


def is_key_file(name: str, text: str) -> bool:
    """Whether a download holds such codes or keys. `name` has its address and file name."""
    return bool(_FILE_NAME.search(name)) and (
        _lists_codes(text) or any(map(_is_key, re.split(r"[\s,]", text)))
    )


def _is_key(word: str) -> bool:
    if len(word) < 20 or not looks_random(word) or _NO_KEY.search(word):
        return False
    has_noise = any(len(part) >= 12 and not is_slug(part) for part in re.split("[-_./:]", word))
    is_name = len(re.sub("[A-Z][a-z]{3,}", "", word)) * 2 < len(word)  # S3ReferenceDataSource
    return has_noise and not is_name and bool(re.search(r"\d", word))


def _lists_codes(text: str) -> bool:
    """Whether the text has several codes of one length, perhaps with a space in each."""
    words = re.sub(r"(?<!\S)(\d{4,5}) (\d{4,5})(?!\S)", r"\1\2", text).split()
    codes = {word for word in words if _CODE.fullmatch(word) and re.search(r"\d", word)}
    return max(Counter(map(len, codes)).values(), default=0) >= _FEWEST_CODES
