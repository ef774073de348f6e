"""What a forget takes beyond the visits selected: search suggestions and fetched copies."""

from collections.abc import Collection

from backtrail.page.model import Block, Rendition
from backtrail.page.urls import page_key
from backtrail.search.literal import has_words
from backtrail.search.query import parse_query
from backtrail.store.archive import Archive
from backtrail.store.entries import Capture, Visit
from backtrail.store.exchange import Source
from backtrail.store.inference.contents import query_values
from backtrail.store.inference.related_requests import RelatedRequests
from backtrail.store.selection import Selection


def requests_with_words(
    archive: Archive, selection: Selection, chosen: Collection[str]
) -> list[str]:
    """The ids of the requests that carry the query's words, even those of kept pages.

    `chosen` are the visits that have the words.
    """
    query = selection.query
    words = [word for clause in parse_query(query or "").wanted for word in clause]
    if not (query and words):
        return []

    def is_selected(request: Capture, text: str) -> bool:
        """Whether the selection covers its address, or that of a page that sent it."""
        users = archive.catalog.visits(archive.uses.users_of([request.id]).get(request.id, ()))
        urls = [request.url, *(user.url for user in users)]
        pages = [Visit("", url, page_key(url), request.time, Source.BROWSED) for url in urls]
        return selection.covers_time(request.time) and any(
            selection.covers_address(page.url) and has_words(query, page, _as_page(text))
            for page in pages
        )

    related = RelatedRequests(archive)
    found = [
        request.id
        for request in related.requests_with(words)
        if selection.visits is None and is_selected(request, "\n".join(query_values(request.url)))
    ]
    suggestion_requests = related.suggestion_requests(words, [*chosen, *found])
    return found + [each.id for each in suggestion_requests if is_selected(each, " ".join(words))]


def copies_fetched_for(archive: Archive, chosen: Collection[str]) -> list[str]:
    """The copies that were fetched later for the chosen lines of history.

    One stays if a visit that stays may want it too.
    """
    gone, copies = set(chosen), set()
    visits = archive.catalog.visits(gone)
    for line in {each.page: each for each in visits if each.source is Source.HISTORY}.values():
        copy = archive.catalog.nearest_visit(line.url, line.time)
        if copy and copy.source is Source.FETCHED:
            others = (
                v for page in {line.page, copy.page} for v in archive.visit_lists.of_page(page)
            )
            if all(each.id in gone or each.source is Source.FETCHED for each in others):
                copies.add(copy.id)
    return sorted(copies - gone)


def _as_page(text: str) -> Rendition:
    return Rendition("", (Block(text),))
