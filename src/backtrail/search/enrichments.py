"""What other features add to a visit for search: labels to filter by, text to find, a weight."""

import math
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from backtrail.store.entries import Visit


@dataclass(frozen=True, slots=True)
class Enrichment:
    labels: Collection[str] = ()  # as a query names them: "is:starred", "tag:to read"
    text: str = ""  # searched with the page's own. A phrase does not span two lines
    weight: float = 1.0  # multiplies the page's score


class Enricher:
    """A service that enriches visits. It is asked whenever a visit is indexed.

    When its answer for a visit changes, it calls `Indexer.enrich`.
    """

    hidden_labels: Collection[str] = ()  # visits with one are left out unless a query names it

    def enrichments(self, visits: Sequence[Visit]) -> Mapping[str, Enrichment]:
        """The enrichments of these visits, by id. It runs under the indexer's lock."""
        raise NotImplementedError


def merged(enrichments: Iterable[Enrichment]) -> Enrichment:
    parts = list(enrichments)
    return Enrichment(
        tuple(sorted({folded_label(label) for part in parts for label in part.labels})),
        "\n".join(part.text for part in parts if part.text).encode(errors="replace").decode(),
        math.prod(part.weight for part in parts),
    )


def folded_label(label: str) -> str:
    """A label as it is compared: without regard to case, character width or spacing."""
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split())
