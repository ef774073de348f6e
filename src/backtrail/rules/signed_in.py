"""Lets `is:signed-in` list the visits that may show something personal."""

from collections.abc import Mapping, Sequence

from backtrail.core import Core
from backtrail.search.enrichments import Enricher, Enrichment
from backtrail.store.entries import Visit

LABEL = "is:signed-in"


class SignedInVisits(Enricher):
    def __init__(self, core: Core) -> None:
        self._archive = core.archive

    def enrichments(self, visits: Sequence[Visit]) -> Mapping[str, Enrichment]:
        signed_in = self._archive.events.signed_in([visit.id for visit in visits])
        return dict.fromkeys(signed_in, Enrichment([LABEL]))
