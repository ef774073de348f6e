"""What the replay's banner and the reader view know of stars, and what their buttons do."""

from dataclasses import asdict, dataclass
from typing import Literal

import msgspec

from backtrail.errors import UsageError
from backtrail.ingest.annotations import Annotation, Highlight, StarKeeper
from backtrail.page.quotes import PageText, TextQuote, folded
from backtrail.page.urls import resolve
from backtrail.replay.highlights import (
    PlacedHighlight,
    as_written,
    place_highlights,
    quotation,
    visit_text,
)
from backtrail.store.archive import Archive
from backtrail.store.entries import Visit


@dataclass(frozen=True, slots=True)
class Marks:
    can_star: bool = False
    is_starred: bool = False  # on any visit to the page
    highlights: tuple[PlacedHighlight, ...] = ()

    @property
    def selectors(self) -> list[dict[str, str]]:
        """This version's own words, and nothing of what the person wrote."""
        return [asdict(each.now) for each in self.highlights if each.now]

    @property
    def warning(self) -> str:
        states = [each.state for each in self.highlights]
        counts = (
            f"{states.count(state)} {state}" for state in ("changed", "gone") if state in states
        )
        return ", ".join(counts)


@dataclass(frozen=True, slots=True)
class _Press:
    action: Literal["star", "highlight", "quote"]
    selector: TextQuote | None = None
    route: str = ""  # where the page has moved to, if that has no visit of its own
    version: Literal[1] = 1


class Starring:
    def __init__(self, archive: Archive, keeper: StarKeeper | None = None) -> None:
        self._archive = archive
        self._keeper = keeper

    def marks(self, visit: Visit) -> Marks:
        if self._keeper is None:
            return Marks()
        stars = self._keeper.stars(visit.url)
        if not any(star.annotation.highlights for star in stars):
            return Marks(True, bool(stars))
        return Marks(True, True, tuple(place_highlights(stars, visit, self.text(visit))))

    def press(self, visit: Visit, message: bytes, origin: str) -> dict[str, object]:
        """Carry out what static/quoting.js sent. `origin` is the app's."""
        try:
            press = msgspec.json.decode(message, type=_Press)
        except ValueError as error:
            raise UsageError(f"That message cannot be read. {error}") from None
        passage = press.selector or TextQuote("")
        if press.action != "star" and not folded(passage.exact):
            raise UsageError("Select some text first.")
        if press.action == "quote":
            title = self._archive.versions.title_of(visit.id)
            route = resolve(press.route) or ""
            return {"quotation": quotation(visit, title, self.text(visit), passage, origin, route)}
        if self._keeper:
            added = (as_written(Highlight(passage), self.text(visit)),) if press.selector else ()
            self._keeper.annotate(visit, Annotation(highlights=added))
        return {"highlights": self.marks(visit).selectors}

    def text(self, visit: Visit) -> PageText:
        return visit_text(self._archive, visit)
