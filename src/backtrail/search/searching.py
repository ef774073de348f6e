"""One search: the back end filters, counts and picks candidates, and we rank and show them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

from backtrail.search.backend import Backend
from backtrail.search.candidates import Candidate, Candidates
from backtrail.search.conditions import EVERYTHING, NOTHING, Condition, all_of, any_of
from backtrail.search.counting import count_months, count_sites
from backtrail.search.filters import VisitFilter, page_condition
from backtrail.search.interface import Sort
from backtrail.search.keys import has_key, key
from backtrail.search.ledger import Ledger
from backtrail.search.matching import Doubt, has_enough_words, is_answered, lacks_words
from backtrail.search.meaning import SURELY_CLOSE, Embeddings, QueryVectors
from backtrail.search.passages import passages_of
from backtrail.search.presenting import Presenter
from backtrail.search.query import Query
from backtrail.search.query_terms import query_terms
from backtrail.search.ranking import MOST_RESCORED, Ranker, count_to_rescore
from backtrail.search.results import Results
from backtrail.search.similar import distinctive_words
from backtrail.store.renditions import Renditions


@dataclass(frozen=True, slots=True)
class Request:
    """What a search asks beside its query."""

    since: datetime | None = None
    until: datetime | None = None
    site: str = ""  # one of `Results.sites`
    sort: Sort = "best"
    limit: int = 10
    offset: int = 0
    with_counts: bool = False  # by site and by month
    rerank: bool = True
    with_unrelated: bool = False
    hidden_labels: Collection[str] = ()


@dataclass(frozen=True, slots=True)
class Index:
    """What a search reads."""

    backend: Backend
    ledger: Ledger
    renditions: Renditions
    embeddings: Embeddings
    sizes: Mapping[str, int]  # the number of entries in each language


class Search:
    def __init__(self, index: Index, query: Query, vectors: QueryVectors, request: Request) -> None:
        self._index, self._backend, self._request = index, index.backend, request
        self._query, self._vectors = query, vectors
        self._pages = page_condition(query, index.sizes)
        if request.site:
            self._pages = all_of(self._pages, has_key("site", [request.site]))
        self._like = self._follow_example() if query.like else ""
        self._terms = self._backend.gather(
            lambda: query_terms(self._query, self._backend, index.sizes)
        )
        self._neighbours = index.embeddings.neighbours(self._vectors)
        self._near = has_key("version", self._neighbours)
        self._asked = asked = VisitFilter.of(query, request.since, request.until)
        named = asked.labels | asked.excluded_labels
        self._hidden = sorted(set(request.hidden_labels) - named)
        self._visits = replace(asked, excluded_labels=asked.excluded_labels.union(self._hidden))

    def results(self) -> Results:
        index, request, terms = self._index, self._request, self._terms
        ranker = Ranker(self._backend, terms, partial(index.embeddings.measure, self._vectors))
        counted, best, rest = self._backend.gather(self._ask)
        ordered = ranker.ranked(best, rest, is_for_reranking=request.rerank) if best else rest
        presenter = Presenter(index.ledger, index.renditions, self._visits, terms)
        shown = ranker.found(ordered[request.offset :][: request.limit])
        return replace(
            counted,
            results=presenter.results(shown, is_oldest_first=request.sort == "oldest"),
            corrections=terms.corrections if counted.total and not self._like else (),
            like=self._like,
            notes=tuple(self._query.notes),
        )

    def doubt(self) -> Doubt:
        is_close = max(self._neighbours.values(), default=0) >= SURELY_CLOSE
        if is_close or self._query.required or not lacks_words(self._terms, self._backend):
            return Doubt.NONE
        return Doubt.SOME if self._neighbours else Doubt.MUCH

    def _ask(self) -> tuple[Results, list[Candidate], list[Candidate]]:
        """The counts, the candidates to score anew, and those that follow them."""
        backend, request, weights = self._backend, self._request, self._terms.groups
        matching = all_of(self._matching(), self._pages)
        condition = all_of(matching, self._visits.condition)
        hidden = (
            (
                label,
                backend.count(all_of(matching, self._asked.condition, has_key("label", [label]))),
            )
            for label in self._hidden
            if backend.frequencies("keys", [key("label", label)])[0]
        )
        counted = Results(
            total=backend.count(condition),
            hidden=tuple((label, count) for label, count in hidden if count),
            sites=count_sites(backend, condition) if request.with_counts else (),
            months=count_months(backend, condition, self._visits) if request.with_counts else (),
        )
        candidates = Candidates(backend, self._index.ledger, condition, self._visits)
        wanted = request.offset + request.limit
        if request.sort != "best" or not (weights or self._vectors):
            dated = candidates.by_date("oldest" if request.sort == "oldest" else "newest", wanted)
            return counted, [], dated
        hits = candidates.best_hits(weights, max(wanted, MOST_RESCORED), EVERYTHING)
        # Meaning can lift a page from much further down than its words can.
        count = MOST_RESCORED if self._vectors else count_to_rescore(hits)
        best = {hit.result: hit for hit in hits[:count]}
        if self._near != NOTHING:
            near = candidates.best_hits(weights, MOST_RESCORED, self._near)
            best = {hit.result: hit for hit in near} | best
        rest = [hit for hit in hits[:wanted] if hit.result not in best]
        chosen = candidates.with_fullest_versions([*best.values(), *rest], weights)
        rescored = [each for each in chosen if each.parts[0].result in best]
        return counted, rescored, chosen[len(rescored) :]

    def _matching(self) -> Condition:
        query, terms = self._query, self._terms
        if query.required or not (query.text or query.like):
            return EVERYTHING
        by_words = is_answered(terms, self._backend, self._index.sizes)
        return any_of(has_enough_words(terms) if by_words else NOTHING, self._near)

    def _follow_example(self) -> str:
        """Add the words and the meaning of the page that `like:` names. Returns its title."""
        index, query = self._index, self._query
        version = index.ledger.version_seen_by(query.like)
        if not (version and (rendition := index.renditions.get(version["id"]))):
            query.notes.append("The page that like: names is not in the archive.")
            return ""
        words = self._backend.gather(
            lambda: distinctive_words(rendition, version["language"], self._backend, index.sizes)
        )
        self._query = replace(
            query, loose=[*query.loose, *([w] for w in words)], is_unfinished=False
        )
        self._vectors = index.embeddings.query_vectors("".join(passages_of(rendition)[:1]))
        itself = has_key("result", [version["page"], version["series"]])
        self._pages = all_of(self._pages, excluded=(itself,))
        return rendition.title or "this page"
