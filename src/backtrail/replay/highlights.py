"""A page's highlights as they stand in one of its visits, and links that cite a passage."""

from dataclasses import dataclass, replace
from typing import Literal
from urllib.parse import quote

from backtrail.errors import BacktrailError
from backtrail.ingest.annotations import Highlight, Star
from backtrail.page.quotes import PageText, TextQuote, folded
from backtrail.replay.library import Library
from backtrail.store.archive import Archive
from backtrail.store.entries import Visit

_WORDS_AT_EACH_END = 6
_CONTEXT_WORDS = 2


@dataclass(frozen=True, slots=True)
class PlacedHighlight:
    highlight: Highlight
    star: Star
    state: Literal["present", "changed", "gone"]
    now: TextQuote | None  # as this visit has it


def visit_text(archive: Archive, visit: Visit) -> PageText:
    """Empty for a page that cannot be read."""
    try:
        title, *blocks = Library(archive).rendition(visit).texts
    except BacktrailError:
        return PageText("")
    return PageText("\n".join([*blocks, title]))  # last, as the page often repeats its title


def place_highlights(stars: list[Star], visit: Visit, text: PageText) -> list[PlacedHighlight]:
    """One that was made on a later version is listed only if this version has it too."""
    placed = []
    for star in sorted(stars, key=lambda star: star.visited):
        for highlight in star.annotation.highlights:
            match = text.find(highlight.selector)
            if match and not match.is_changed:
                placed.append(PlacedHighlight(highlight, star, "present", text.quote(match)))
            elif star.visited <= visit.time:
                state: Literal["changed", "gone"] = "changed" if match else "gone"
                placed.append(PlacedHighlight(highlight, star, state, match and text.quote(match)))
    return placed


def as_written(highlight: Highlight, text: PageText) -> Highlight:
    """In the page's own spelling and surroundings, so that one passage is one highlight."""
    match = text.find(highlight.selector)
    if match is None or match.is_changed:
        return highlight
    return replace(highlight, selector=text.quote(match))


def lasting_link(origin: str, url: str, stamp: str, passage: TextQuote) -> str:
    """It names the page and the time, so it outlives a rebuild and works on a synced computer."""
    address, _, fragment = url.partition("#")
    if fragment.startswith(("/", "!")):  # a route, which the server must get to see
        address = quote(url, safe="")
    return f"{origin}/web/{stamp}/{address}{_text_fragment(passage)}"


def quotation(visit: Visit, title: str, text: PageText, passage: TextQuote, origin: str) -> str:
    """The passage, with what someone needs to cite it and to find it again."""
    passage = as_written(Highlight(passage), text).selector
    is_repeated = folded(text.text).count(folded(passage.exact)) > 1
    cited = passage if is_repeated else TextQuote(passage.exact)
    link = lasting_link(origin, visit.url, f"{visit.time:%Y%m%d%H%M%S}", cited)
    day = visit.time.astimezone()
    source = ", ".join(filter(None, [title, visit.url, f"seen {day.day} {day:%B %Y}"]))
    return f"“{' '.join(passage.exact.split())}”\n{source}\nArchived: {link}"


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
