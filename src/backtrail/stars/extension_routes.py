"""The route through which the extension's pop-up, shortcut and context menu star pages."""

from typing import Literal

from fastapi import APIRouter
from pydantic import AwareDatetime, BaseModel, Field

from backtrail.errors import NotArchivedError
from backtrail.ingest.annotations import Annotation, Highlight
from backtrail.ingest.url_secrets import redact_url
from backtrail.page.quotes import TextQuote
from backtrail.replay.highlights import with_page_wording
from backtrail.stars.merging import tidy_tags, tidy_text
from backtrail.stars.service import Stars
from backtrail.store.entries import Visit
from backtrail.ui.frame import Frame

router = APIRouter()


class StarMessage(BaseModel):
    version: Literal[1]
    action: Literal["show", "add", "save", "remove"]
    url: str = Field(max_length=16_000)
    time: AwareDatetime | None = None  # when the tab opened it
    selector: TextQuote | None = None
    tags: str = ""
    note: str = ""
    was: str = ""  # the note that the pop-up started from


@router.post("/api/extension/star", include_in_schema=False)
def star(frame: Frame, message: StarMessage) -> dict[str, object]:
    """A highlight goes on the tab's own visit. Tags and note are those of the page's last star."""
    stars, url = frame.get(Stars), redact_url(message.url)
    if message.action == "add":
        visit, added = _visit(frame, url, message), Annotation()
        if message.selector:
            highlight = with_page_wording(Highlight(message.selector), stars.text_of(visit))
            added = Annotation(highlights=(highlight,))
        stars.annotate(visit, added)
    of_page = stars.stars(url)
    written = (each for each in of_page if each.annotation.note or each.annotation.tags)
    shown = next(written, of_page[0] if of_page else None)
    if message.action == "save":
        visit = (shown and stars.visit_of(shown)) or _visit(frame, url, message)
        tags, note, was = tidy_tags([message.tags]), tidy_text(message.note), tidy_text(message.was)
        stars.set_tags_and_note(visit, tags, note, was)
    elif message.action == "remove" and shown:
        stars.remove(shown.visit_id)
    if message.action != "show" or shown is None:
        return {}
    (described,) = stars.described([shown])
    return {
        "star": {
            "path": f"/stars/{described.visit_id}",
            "tags": ", ".join(described.tags),
            "note": described.note,
            "highlights": sum(len(each.annotation.highlights) for each in of_page),
        }
    }


def _visit(frame: Frame, url: str, message: StarMessage) -> Visit:
    own = frame.core.snapshots.visit_at(url, message.time) if message.time else None
    if visit := own or frame.core.archive.catalog.nearest_visit(url, message.time):
        return visit
    raise NotArchivedError("This page is not in the archive. If it was open before, reload it.")
