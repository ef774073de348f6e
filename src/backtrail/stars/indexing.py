"""Adds stars to the search index: `is:starred`, `tag:`, the words of notes, and a higher rank."""

from collections.abc import Mapping, Sequence

from backtrail.core import Core
from backtrail.search.enrichments import Enricher, Enrichment
from backtrail.stars.service import Stars
from backtrail.store.entries import Visit

_WEIGHT = 1.5  # enough to lead among pages that match about as well, and no further


class StarIndexing(Enricher):
    """Gives starred visits their labels, notes and weight in the search index."""

    def __init__(self, core: Core) -> None:
        self._stars = core.get(Stars)

    def enrichments(self, visits: Sequence[Visit]) -> Mapping[str, Enrichment]:
        found = {}
        for star in self._stars.store.of_pages({visit.page for visit in visits}):
            if visit := self._stars.visit_of(star):
                written = star.annotation
                labels = ["is:starred", *(f"tag:{tag}" for tag in written.tags)]
                texts = [written.note, *written.tags]
                texts += (t for h in written.highlights for t in (h.selector.exact, h.comment))
                found[visit.id] = Enrichment(labels, "\n".join(filter(None, texts)), _WEIGHT)
        return found
