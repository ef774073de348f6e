"""The list of stars, and the page on which one is edited."""

from collections import Counter
from dataclasses import replace
from urllib.parse import urlencode

from fastapi import APIRouter, Response

from backtrail.errors import about_field
from backtrail.ingest.annotations import Annotation, Highlight
from backtrail.page.quotes import TextQuote
from backtrail.replay.highlights import place_highlights, quotation
from backtrail.stars.completion import Completer
from backtrail.stars.merging import highlight_key, tidy_tags, tidy_text
from backtrail.stars.service import Stars
from backtrail.store.exchange import Source
from backtrail.ui.amounts import counted
from backtrail.ui.frame import FormText, Frame, PageNumber, own_origin

_PAGE_SIZE = 30
_TAGS_IN_FRONT = 12  # imported bookmarks bring hundreds

router = APIRouter()


@router.get("/stars")
def listing(frame: Frame, tag: str = "", page: PageNumber = 1) -> Response:
    stars = frame.get(Stars)
    everything = stars.stars()
    tags = [each for star in everything for each in star.annotation.tags]
    counts = Counter(map(str.casefold, tags))
    chosen = stars.tagged(everything, tag)
    counted_tags = [(each, counts[each.casefold()]) for each in tidy_tags(tags)]
    in_front = {tag.casefold(), *dict(counts.most_common(_TAGS_IN_FRONT))}
    return frame.render(
        "stars/list.html",
        stars=stars.described(chosen[(page - 1) * _PAGE_SIZE :][:_PAGE_SIZE]),
        total=len(everything),
        tags=[each for each in counted_tags if each[0].casefold() in in_front],
        other_tags=[each for each in counted_tags if each[0].casefold() not in in_front],
        tag=tag,
        page=page,
        last_page=-(-len(chosen) // _PAGE_SIZE),
        link=lambda page: f"/stars?{urlencode({'tag': tag, 'page': page})}",
    )


@router.get("/stars/{visit_id}")
def editor(frame: Frame, visit_id: str) -> Response:
    """Show a star for editing, with the highlights from every visit to its page."""
    stars, visit = frame.get(Stars), frame.visit(visit_id)
    of_page, own, text = stars.stars(visit.url), stars.star_on(visit), stars.text_of(visit)
    if own is None and of_page:  # the page's tags and note are on another visit
        own = of_page[0]
    title = frame.core.archive.versions.title_of(visit.id)
    has_copy = visit.source is not Source.HISTORY
    highlights = []
    for placed in place_highlights(of_page, visit, text):
        source = (placed.state != "present" and stars.visit_of(placed.star)) or visit
        source_text = text if source == visit else stars.text_of(source)
        selector = placed.highlight.selector
        cited = quotation(source, title, source_text, selector, own_origin(frame.request))
        highlights.append((placed, source, highlight_key(selector), cited))
    return frame.render(
        "stars/edit.html",
        visit=visit,
        title=title,
        has_copy=has_copy,
        star=own and stars.described([own])[0],
        others=stars.described([star for star in of_page if star != own]),
        highlights=highlights,
    )


@router.post("/stars/{visit_id}/add")
def add(frame: Frame, visit_id: str) -> Response:
    frame.get(Stars).annotate(frame.visit(visit_id), Annotation())
    return frame.redirect(frame.came_from or f"/stars/{visit_id}")


@router.post("/stars/{visit_id}")
def save(
    frame: Frame, visit_id: str, tags: FormText = "", note: FormText = "", was: FormText = ""
) -> Response:
    """Save tags and note. `was` is the note that the form started from."""
    with about_field("tags"):
        tidied = tidy_tags([tags])
    with about_field("note"):
        frame.get(Stars).set_tags_and_note(
            frame.visit(visit_id), tidied, tidy_text(note), tidy_text(was)
        )
    return frame.redirect(frame.came_from or f"/stars/{visit_id}", "Saved.")


@router.post("/stars/{visit_id}/highlights")
def highlight(frame: Frame, visit_id: str, passage: FormText = "") -> Response:
    added = Annotation(highlights=(Highlight(TextQuote(passage)),))
    frame.get(Stars).star_visit(frame.visit(visit_id), added)
    return frame.redirect(f"/stars/{visit_id}", "Highlighted.")


@router.post("/stars/{visit_id}/highlights/{key}")
def edit_highlight(
    frame: Frame, visit_id: str, key: str, comment: FormText = "", remove: FormText = ""
) -> Response:
    def edited(old: Annotation) -> Annotation:
        kept = (h for h in old.highlights if not (remove and highlight_key(h.selector) == key))
        changed = (
            replace(h, comment=tidy_text(comment)) if highlight_key(h.selector) == key else h
            for h in kept
        )
        return replace(old, highlights=tuple(changed))

    frame.get(Stars).amend(visit_id, edited)
    notice = "Removed the highlight." if remove else "Saved."
    return frame.redirect(frame.came_from or "/stars", notice)


@router.post("/stars/{visit_id}/remove")
def remove(frame: Frame, visit_id: str) -> Response:
    stars = frame.get(Stars)
    visit = frame.core.archive.catalog.visit(visit_id)
    star = visit and stars.star_on(visit)
    stars.remove(star.visit_id if star else visit_id)
    return frame.redirect("/stars", "Removed the star. The page stays in the archive.")


@router.post("/stars/{visit_id}/complete")
def complete(frame: Frame, visit_id: str) -> Response:
    done = frame.get(Completer).complete_visit(frame.visit(visit_id))
    frame.notify(done.summary)
    for reason, count in Counter(done.missed.values()).items():
        frame.notify(f"{counted(count, 'file')} not fetched. {reason}")
    return frame.redirect(frame.came_from or f"/stars/{visit_id}")
