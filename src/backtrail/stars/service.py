"""Stars visits, and edits their tags, notes and highlights."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from backtrail.core import Core
from backtrail.errors import BacktrailError, NotArchivedError, UsageError
from backtrail.ingest.annotations import Annotation, Highlight, Star, StarKeeper
from backtrail.page.quotes import PageText, folded
from backtrail.page.urls import page_key
from backtrail.replay.highlights import visit_text
from backtrail.replay.library import Library
from backtrail.replay.snapshots import visit_of
from backtrail.search.indexing.indexer import Indexer
from backtrail.search.service import Searcher
from backtrail.stars.interface import StarredVisit, StarsInterface
from backtrail.stars.merging import appended, merged, tidy_tags
from backtrail.stars.store import StarStore
from backtrail.store.entries import Visit
from backtrail.store.exchange import Source


class Stars(StarsInterface, StarKeeper):
    def __init__(self, core: Core) -> None:
        self._core = core
        self._archive = core.archive
        self._library = core.get(Library)
        self.store = StarStore(core.settings)

    def star(self, url: str, at: datetime | None, added: Annotation) -> StarredVisit:
        self._core.get(Searcher).settle()  # until a page is read, it may turn out to be a frame
        return self.star_visit(self._visit(url, at), added)

    def star_visit(self, visit: Visit, added: Annotation) -> StarredVisit:
        """Star a visit or add to its star. A quote that is not on the page is refused."""
        if added.highlights and visit.source is not Source.HISTORY:
            text = self.text_of(visit)
            added = replace(added, highlights=tuple(_anchored(h, text) for h in added.highlights))
        self.annotate(visit, added)
        return self.described(self._stars_on(visit))[0]

    def unstar(self, url: str, at: datetime | None = None) -> list[StarredVisit]:
        stars = self._chosen(url, at)
        for star in stars:
            self.remove(star.visit_id)
        return self.described(stars)

    def remove_parts(
        self, url: str, at: datetime | None, tags: list[str], quotes: list[str], note: bool
    ) -> list[StarredVisit]:
        unwanted, passages = {tag.casefold() for tag in tidy_tags(tags)}, set(map(folded, quotes))

        def without(old: Annotation) -> Annotation:
            return Annotation(
                tuple(tag for tag in old.tags if tag.casefold() not in unwanted),
                "" if note else old.note,
                tuple(h for h in old.highlights if folded(h.selector.exact) not in passages),
            )

        stars = self._chosen(url, at)
        changed = [star for star in stars if without(star.annotation) != star.annotation]
        if not changed:
            raise BacktrailError("The page's star has no such tag, quote or note.")
        for star in changed:
            self.amend(star.visit_id, without)
        return self.described(self.store.of_visits([star.visit_id for star in stars]))

    def listed(self, tag: str | None = None) -> list[StarredVisit]:
        return self.described(self.tagged(self.stars(), tag or ""))

    def tagged(self, stars: list[Star], tags: str) -> list[Star]:
        wanted = {each.casefold() for each in tidy_tags([tags])}
        return [star for star in stars if wanted <= set(map(str.casefold, star.annotation.tags))]

    def annotate(self, visit: Visit, added: Annotation, time: datetime | None = None) -> bool:
        return self.edit(visit, lambda old: merged(old, added), time)

    def stars(self, url: str | None = None) -> list[Star]:
        return self.store.all() if url is None else self.store.of_pages([page_key(url)])

    def remove(self, visit_id: str) -> None:
        self.store.remove([visit_id])
        self.reindex(visit_id)

    def set_tags_and_note(self, visit: Visit, tags: tuple[str, ...], note: str, was: str) -> None:
        """Set the tags and the note. If the note has changed since `was`, both texts stay."""

        def rewritten(old: Annotation) -> Annotation:
            is_current = old.note in (was, note)
            kept = note if is_current else old.note if note == was else appended(old.note, note)
            return replace(old, tags=tags, note=kept)

        self.edit(visit, rewritten)

    def amend(self, visit_id: str, change: Callable[[Annotation], Annotation]) -> None:
        """Change a star that exists, whether or not its visit is in this archive."""
        with self._archive.write_lock:
            if not (stars := self.store.of_visits([visit_id])):
                raise NotArchivedError("That star has been removed.")
            annotation = change(stars[0].annotation)
            self.store.put(replace(stars[0], annotation=annotation, edited=datetime.now(UTC)))
        self.reindex(visit_id)

    def edit(
        self, visit: Visit, change: Callable[[Annotation], Annotation], time: datetime | None = None
    ) -> bool:
        """Star a visit if need be, and change its annotation. False if nothing changed."""
        now = datetime.now(UTC)
        # Under the lock, so that a forget cannot pass between the look and the write.
        with self._archive.write_lock:
            if not self._archive.records.has(visit.id):
                raise NotArchivedError("This visit is not in the archive.")
            known = self._stars_on(visit)
            blank = Star(visit.id, visit.url, visit.time, time or now, now, Annotation())
            star = known[0] if known else blank
            annotation = change(star.annotation)
            if known and annotation == star.annotation:
                return False
            self.store.put(replace(star, annotation=annotation, edited=now))
        self.reindex(visit.id)
        return True

    def visit_of(self, star: Star) -> Visit | None:
        """A star's visit. A starred snapshot may since have joined the response that it shows."""
        return visit_of(self._archive.catalog, star.visit_id)

    def is_starred(self, visit_id: str) -> bool:
        """Whether a visit's page has a star, on this visit or another."""
        visit = self._archive.catalog.visit(visit_id)
        return bool(visit and self.stars(visit.url))

    def star_on(self, visit: Visit) -> Star | None:
        return next(iter(self._stars_on(visit)), None)

    def text_of(self, visit: Visit) -> PageText:
        return visit_text(self._archive, visit)

    def described(self, stars: Sequence[Star]) -> list[StarredVisit]:
        visits = [self.visit_of(star) for star in stars]
        titles = self._archive.versions.titles([visit.id for visit in visits if visit])
        return [
            StarredVisit(
                visit_id=visit.id if visit else star.visit_id,
                url=star.url,
                title=titles.get(visit.id, "") if visit else "",
                visited=star.visited,
                starred=star.starred,
                has_copy=visit is not None and visit.source is not Source.HISTORY,
                tags=star.annotation.tags,
                note=star.annotation.note,
                highlights=star.annotation.highlights,
            )
            for star, visit in zip(stars, visits, strict=True)
        ]

    def reindex(self, visit_id: str) -> None:
        """Update search with a star. A visit that is not indexed yet gets it when it is."""
        visit = visit_of(self._archive.catalog, visit_id)
        if visit and self._archive.versions.version_of(visit.id):
            self._core.get(Indexer).enrich([visit.id])

    def _stars_on(self, visit: Visit) -> list[Star]:
        snapshots = self._archive.catalog.events(visit.id, "snapshot")
        return self.store.of_visits([visit.id, *(each.id for each in snapshots)])

    def _visit(self, url: str, at: datetime | None) -> Visit:
        """The page's nearest visit with a copy, or else its nearest line of history."""
        try:
            return self._library.visit(url, at)
        except NotArchivedError:
            if not (lines := self._archive.visit_lists.of_page(page_key(url))):
                raise
        return min(lines, key=lambda line: abs(line.time - (at or datetime.now(UTC))))

    def _chosen(self, url: str, at: datetime | None) -> list[Star]:
        """A page's stars, or only the one nearest `at`."""
        stars = self.stars(url) or self.stars(self._visit(url, at).url)
        if not stars:
            raise BacktrailError(f"{url} has no star.")
        return [min(stars, key=lambda star: abs(star.visited - at))] if at else stars


def _anchored(highlight: Highlight, text: PageText) -> Highlight:
    """The highlight as the page spells it, with its context. Raises if it is not there."""
    if not folded(highlight.selector.exact):
        raise UsageError("The quote is empty.")
    match = text.find(highlight.selector)
    if match is None or match.is_changed:
        nearest = f" The nearest is “{text.quote(match).exact}”." if match else ""
        raise BacktrailError(f"The page does not have that quote, so nothing changed.{nearest}")
    return replace(highlight, selector=text.quote(match))
