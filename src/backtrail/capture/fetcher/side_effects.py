"""Recognises links whose mere request signs out, unsubscribes, deletes or uses up a token."""

import re
from urllib.parse import parse_qsl, unquote, urlsplit

from backtrail.ingest.url_secrets import REDACTED, looks_random, redact_url

# Each is matched against a whole name, in lower case and without punctuation, so that an article
# called /how-to-unsubscribe is fetched.
_ALWAYS_AN_ACTION = re.compile(
    r"(special)?(do|user|account|sso|saml|auth|global|email|newsletter|list|oneclick)?"
    r"((log|sign)(out|off)|unsub|unsubscribe|optout|endsession)(user|me|all|confirm|email|now)?"
    r"|abmelden|abmeldung|ausloggen|abbestellen|d[eé]connexion|d[eé]sinscription|d[eé]sabonnement"
    r"|cerrarsesi[oó]n|uitloggen|afmelden|wyloguj"
    r"|(delete|close|cancel|deactivate)(my)?(account|subscription|order)|addto(cart|basket)"
    r"|(verify|confirm|activate)(email|account|subscription)|magiclink"
)
# These also name pages about the action, such as /docs/delete, so there must be an object too.
_ACTION = re.compile(
    r"delete|del|remove|destroy|trash|cancel|revoke|confirm|confirmation|verify|verification"
    r"|activate|activation|deactivate|approve|reject|accept|decline|subscribe|(up|down|un)?vote"
    r"|(un)?follow|(un)?like|hide|flag|purge|rollback|unwatch|reset|reboot|restart"
    r"|shutdown|toggle|redeem|rsvp|invite|invitations?|magic"
)
_COMMAND_NAME = re.compile(r"act|action|do|op|cmd|command|mode|task|method")
_ONE_TIME_NAME = re.compile(r".*nonce|onetime\w*|ott")
_SUFFIX = re.compile(r"\.(s?html?|php\d?|cfm|aspx?|ashx|jsp|do|cgi|action|pl)$|;.*")
_REFERENCE = re.compile(r"wiki|docs?|documentation|reference|manual|tags?|tagged|topics?|define")


def holds_token(url: str) -> bool:
    """Whether a URL has, or once had, a secret that a request might use up."""
    return REDACTED in url or redact_url(url) != url


def has_side_effect(url: str) -> bool:
    """Whether merely requesting a URL might sign out, unsubscribe, confirm or delete."""
    parts = urlsplit(url)
    segments = [unquote(segment) for segment in parts.path.split("/") if segment]
    names = [_normalised(_SUFFIX.sub("", segment.lower())) for segment in segments]
    query = [
        (_normalised(key), value) for key, value in parse_qsl(parts.query, keep_blank_values=True)
    ]
    if any(_is_command(key, value) for key, value in query):
        return True
    is_special = any(segment.lower().startswith("special:") for segment in segments)
    if not (query or is_special) and any(map(_REFERENCE.fullmatch, names[:-1])):
        return False
    if any(map(_ALWAYS_AN_ACTION.fullmatch, [(parts.hostname or "").partition(".")[0], *names])):
        return True
    has_object = query or any(each.isdigit() or looks_random(each) for each in segments)
    return bool(has_object) and any(map(_ACTION.fullmatch, names))


def _is_command(key: str, value: str) -> bool:
    if key == "title" and value.lower().startswith("special:"):  # MediaWiki's way
        key, value = "action", value.partition(":")[2]
    name = _normalised(value) if _COMMAND_NAME.fullmatch(key) else key
    return bool(
        _ALWAYS_AN_ACTION.fullmatch(name)
        or _ACTION.fullmatch(name)
        or _ONE_TIME_NAME.fullmatch(key)
    )


def _normalised(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())
