"""Stars in the replay's banner and the reader view: their state, and their buttons."""

from dataclasses import asdict, dataclass
from typing import Literal

import msgspec
from starlette.responses import JSONResponse

from backtrail.errors import BacktrailError, UsageError
from backtrail.ingest.annotations import Annotation, Highlight, StarKeeper
from backtrail.page.quotes import PageText, TextQuote, folded
from backtrail.page.urls import resolve
from backtrail.replay.highlights import (
    PlacedHighlight,
    place_highlights,
    quotation,
    visit_text,
    with_page_wording,
)
from backtrail.store.archive import Archive
from backtrail.store.entries import Visit


@dataclass(frozen=True, slots=True)
class StarState:
    """Whether a page is starred, and its highlights in the visit that is shown."""

    can_star: bool = False
    is_starred: bool = False  # on any visit to the page
    highlights: tuple[PlacedHighlight, ...] = ()

    @property
    def selectors(self) -> list[dict[str, str]]:
        """The highlights in this version's words, without comments: its scripts see these."""
        return [asdict(each.now) for each in self.highlights if each.now]

    @property
    def warning(self) -> str:
        states = [each.state for each in self.highlights]
        counts = (
            f"{states.count(state)} {state}" for state in ("changed", "gone") if state in states
        )
        return ", ".join(counts)


@dataclass(frozen=True, slots=True)
class _ButtonPress:
    action: Literal["star", "highlight", "quote"]
    selector: TextQuote | None = None
    route: str = ""  # where the page has moved to, if that has no visit of its own
    version: Literal[1] = 1


class Starring:
    """Reads a visit's star state, and handles Star, Highlight and Copy quotation."""

    def __init__(self, archive: Archive, keeper: StarKeeper | None = None) -> None:
        self._archive = archive
        self._keeper = keeper

    def marks(self, visit: Visit) -> StarState:
        if self._keeper is None:
            return StarState()
        stars = self._keeper.stars(visit.url)
        if not any(star.annotation.highlights for star in stars):
            return StarState(True, bool(stars))
        placed = place_highlights(stars, visit, visit_text(self._archive, visit))
        return StarState(True, True, tuple(placed))

    def handle_button(self, visit: Visit, message: bytes, origin: str) -> JSONResponse:
        """Carry out what static/quoting.js sent. `origin` is the app's."""
        try:
            press = msgspec.json.decode(message, type=_ButtonPress)
        except ValueError as error:
            return JSONResponse({"error": f"That message cannot be read. {error}"}, 400)
        try:
            return JSONResponse(self._carry_out(visit, press, origin))
        except BacktrailError as error:
            return JSONResponse({"error": str(error)}, 400)

    def _carry_out(self, visit: Visit, press: _ButtonPress, origin: str) -> dict[str, object]:
        passage = press.selector or TextQuote("")
        if press.action != "star" and not folded(passage.exact):
            raise UsageError("Select some text first.")
        text = visit_text(self._archive, visit) if press.selector else PageText("")
        if press.action == "quote":
            title = self._archive.versions.title_of(visit.id)
            route = resolve(press.route) or ""
            return {"quotation": quotation(visit, title, text, passage, origin, route)}
        if self._keeper:
            added = (with_page_wording(Highlight(passage), text),) if press.selector else ()
            self._keeper.annotate(visit, Annotation(highlights=added))
        return {"highlights": self.marks(visit).selectors}
