"""Links to a passage of an archived page, as text fragments (`#:~:text=`)."""

from datetime import UTC, datetime
from urllib.parse import quote

from backtrail.page.quotes import TextQuote

_WORDS_AT_EACH_END = 6
_CONTEXT_WORDS = 2


def lasting_link(origin: str, url: str, time: datetime, passage: TextQuote) -> str:
    """It names the page and the time, so it outlives a rebuild and works on a synced computer."""
    address, _, fragment = url.partition("#")
    if fragment.startswith(("/", "!")):  # a route, which the server must get to see
        address = quote(url, safe="")
    return f"{origin}/web/{time.astimezone(UTC):%Y%m%d%H%M%S}/{address}{_text_fragment(passage)}"


def _text_fragment(passage: TextQuote) -> str:
    """No term may cross from one block into the next, so a long passage is named by its ends."""
    lines = [line.split() for line in passage.exact.split("\n") if line.strip()]
    if not lines:
        return ""
    if len(lines) == 1 and len(lines[0]) <= 2 * _WORDS_AT_EACH_END:
        terms = [_term(lines[0])]
    else:
        terms = [_term(lines[0][:_WORDS_AT_EACH_END]), _term(lines[-1][-_WORDS_AT_EACH_END:])]
    if before := passage.prefix.rstrip().rpartition("\n")[2].split()[-_CONTEXT_WORDS:]:
        terms.insert(0, f"{_term(before)}-")
    return "#:~:text=" + ",".join(terms)


def _term(words: list[str]) -> str:
    return quote(" ".join(words), safe="", errors="replace").replace("-", "%2D")
