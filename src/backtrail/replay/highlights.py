"""A page's highlights as they stand in one of its visits, and quotations from it."""

from dataclasses import dataclass, replace
from typing import Literal

from backtrail.errors import BacktrailError
from backtrail.ingest.annotations import Highlight, Star
from backtrail.page.quotes import PageText, TextQuote, folded
from backtrail.replay.library import best_rendition
from backtrail.replay.links import permalink
from backtrail.store.archive import Archive
from backtrail.store.entries import Visit


@dataclass(frozen=True, slots=True)
class PlacedHighlight:
    """A highlight, and whether one visit still has its passage."""

    highlight: Highlight
    star: Star
    state: Literal["present", "changed", "gone"]
    now: TextQuote | None  # as this visit has it


def visit_text(archive: Archive, visit: Visit) -> PageText:
    """A visit's text, ready for finding quotes in. Empty if the page cannot be read."""
    try:
        title, *blocks = best_rendition(archive, visit).texts
    except BacktrailError:
        return PageText("")
    return PageText("\n".join([*blocks, title]))  # last, as the page often repeats its title


def place_highlights(stars: list[Star], visit: Visit, text: PageText) -> list[PlacedHighlight]:
    """Find each highlight in a visit. One from a later visit is listed only if it is present."""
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


def with_page_wording(highlight: Highlight, text: PageText) -> Highlight:
    """The highlight with the page's own spelling and context, so that equal ones merge."""
    match = text.find(highlight.selector)
    if match is None or match.is_changed:
        return highlight
    return replace(highlight, selector=text.quote(match))


def quotation(
    visit: Visit, title: str, text: PageText, passage: TextQuote, origin: str, route: str = ""
) -> str:
    """A passage as a citation, with its page's title, address, date and permalink.

    `route` is the address that the visit's page had moved to, if it had.
    """
    passage = with_page_wording(Highlight(passage), text).selector
    is_repeated = folded(text.text).count(folded(passage.exact)) > 1
    cited = passage if is_repeated else TextQuote(passage.exact)
    link = permalink(origin, visit.url, visit.time, cited)
    title, url = ("", route) if route else (title, visit.url)
    day = visit.time.astimezone()
    source = ", ".join(filter(None, [title, url, f"seen {day.day} {day:%B %Y}"]))
    return f"“{' '.join(passage.exact.split())}”\n{source}\nArchived: {link}"
