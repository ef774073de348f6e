"""Whether an exchange was made while signed in, which only its credentials can tell."""

import re

from backtrail.ingest.privacy.vocabulary import offers_sign_out
from backtrail.store.exchange import Exchange

_ACCOUNT_COOKIE = re.compile(
    r"(?:^|;)[^=;]{0,40}?(?:auth(?!or)|log(?:ged)?_?in|remember|jwt|(?:access|id)_?token|user_?sess)"
    r"[^=;]{0,40}=[^;]{16}",
    re.IGNORECASE,
)


def has_credentials(exchange: Exchange) -> bool:
    headers = exchange.request_headers
    return bool(exchange.is_signed_in or headers.get("cookie") or headers.get("authorization"))


def is_signed_in(exchange: Exchange, body: bytes) -> bool:
    """Whether the user was signed in.

    Most cookies are given to anyone, so with those a page must also offer to sign out.
    """
    headers = exchange.request_headers
    if headers.get("authorization") or _ACCOUNT_COOKIE.search(headers.get("cookie")):
        return True
    may_be = has_credentials(exchange) or exchange.event  # a snapshot has no headers
    is_page = "html" in exchange.media_type
    return exchange.is_signed_in or bool(may_be and is_page and offers_sign_out(body))
