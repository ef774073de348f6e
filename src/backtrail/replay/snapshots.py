"""Chooses which snapshot of a visit to show. Each is replayed on its own hosts, as a visit is."""

from contextlib import suppress
from dataclasses import replace

from backtrail.errors import BacktrailError
from backtrail.ingest.documents import read_document
from backtrail.store.archive import Archive
from backtrail.store.catalog import Catalog
from backtrail.store.entries import Capture, Visit
from backtrail.store.pages import HTML_TYPES
from backtrail.ui.replay_hosts import MAX_PASSAGE_LENGTH

_PIECE_LENGTH = 16
_MOST_DOCUMENTS = 12
_MOST_RUNS = 2000
_TOLERANCE = 0.1  # for clocks, counters and the like


def visit_of(catalog: Catalog, shown_id: str) -> Visit | None:
    """The visit with this id, or the one that has this snapshot."""
    return catalog.visit(catalog.subject_of(shown_id, "snapshot") or shown_id)


def visit_to_replay(catalog: Catalog, shown_id: str) -> Visit | None:
    """The visit to replay for an id. For a snapshot's id, that stands in for the document."""
    visit = visit_of(catalog, shown_id)
    if visit and visit.id != shown_id:
        return replace(visit, id=shown_id, media_type=HTML_TYPES[0])
    return visit


def documents_with_passage(archive: Archive, visit: Visit, passage: str) -> list[str]:
    """The ids of the documents with most of a passage: the response first, then snapshots."""
    wanted = _without_spaces(passage[:MAX_PASSAGE_LENGTH])
    pieces = [wanted[at : at + _PIECE_LENGTH] for at in range(0, len(wanted), _PIECE_LENGTH)]
    # A page fills up as it is read, with pictures too. So the fullest snapshot comes first.
    events = archive.catalog.events(visit.id, "snapshot")
    snapshots = [each.id for each in sorted(events, key=lambda e: _size_class(archive, e))][::-1]
    held = {}
    for candidate in snapshots if visit.id in snapshots else [visit.id, *snapshots]:
        text = _text(archive, visit, candidate) if wanted else ""
        held[candidate] = sum(piece in text for piece in pieces) + (wanted in text)
    most = max(held.values())
    return [each for each, count in held.items() if count == most][: _MOST_DOCUMENTS if most else 1]


def missed_snapshot(archive: Archive, visit: Visit, text: str) -> str | None:
    """The id of a snapshot with much content that is missing from a running replay's `text`.

    Those after the first that scripts drew in do not count: they have what clicks brought.
    """
    running = _without_spaces(text)
    with suppress(BacktrailError):
        sent = {run.text for run in read_document(archive, visit, visit.id).runs}
        for snapshot in archive.catalog.events(visit.id, "snapshot")[:_MOST_DOCUMENTS]:
            seen = read_document(archive, visit, snapshot.id).content[:_MOST_RUNS]
            lacking = sum(run.size for run in seen if _without_spaces(run.text) not in running)
            if lacking > _TOLERANCE * sum(run.size for run in seen):
                return snapshot.id
            if any(run.text not in sent for run in seen):
                break
    return None


def _size_class(archive: Archive, snapshot: Capture) -> int:
    """A snapshot's rough size, since a picture's address can be shorter than its placeholder."""
    try:
        return len(archive.read(snapshot.id).body).bit_length()
    except BacktrailError:
        return 0


def _text(archive: Archive, visit: Visit, capture_id: str) -> str:
    try:
        runs = read_document(archive, visit, capture_id).runs
    except BacktrailError:
        return ""
    return _without_spaces("".join(run.text for run in runs))


def _without_spaces(text: str) -> str:
    return "".join(text.replace("\N{SOFT HYPHEN}", "").split())
