"""The extension's snapshots of a visit. Each is replayed on hosts of its own, as a visit is."""

from dataclasses import replace

from backtrail.errors import BacktrailError
from backtrail.page.dom import parse_dom
from backtrail.store.archive import Archive
from backtrail.store.bodies import decoded_text
from backtrail.store.catalog import Catalog
from backtrail.store.entries import Capture, Visit
from backtrail.store.pages import HTML_TYPES
from backtrail.ui.replay_hosts import MAX_PASSAGE_LENGTH

_PIECE_LENGTH = 16


def visit_of(catalog: Catalog, shown_id: str) -> Visit | None:
    """The visit with this id, or the one that has this snapshot."""
    return catalog.visit(catalog.subject_of(shown_id, "snapshot") or shown_id)


def as_shown(catalog: Catalog, shown_id: str) -> Visit | None:
    """A visit as it is, or with one of its snapshots standing in for its document."""
    visit = visit_of(catalog, shown_id)
    if visit and visit.id != shown_id:
        return replace(visit, id=shown_id, media_type=HTML_TYPES[0])
    return visit


def holder_of(archive: Archive, visit: Visit, passage: str) -> str:
    """The id of what holds most of a passage: the page as served if it can, else a snapshot."""
    wanted = _squeezed(passage[:MAX_PASSAGE_LENGTH])
    pieces = [wanted[at : at + _PIECE_LENGTH] for at in range(0, len(wanted), _PIECE_LENGTH)]
    # A page fills up as it is read, with pictures too. So the fullest snapshot comes first.
    events = archive.catalog.events(visit.id, "snapshot")
    snapshots = [each.id for each in sorted(events, key=lambda e: _fullness(archive, e))][::-1]
    candidates = snapshots if visit.id in snapshots else [visit.id, *snapshots]
    best, most = candidates[0], 0
    for candidate in candidates:
        text = _text(archive, candidate) if wanted else ""
        if wanted in text:
            return candidate
        if (held := sum(piece in text for piece in pieces)) > most:
            best, most = candidate, held
    return best


def _fullness(archive: Archive, snapshot: Capture) -> int:
    """Only roughly, since a picture's address can be shorter than its stand-in was."""
    try:
        return len(archive.read(snapshot.id).body).bit_length()
    except BacktrailError:
        return 0


def _text(archive: Archive, capture_id: str) -> str:
    try:
        html = decoded_text(archive.read(capture_id))
        tree = parse_dom(html.replace('<template shadowrootmode="open">', ""))
    except BacktrailError:
        return ""
    tree.strip_tags(["script", "style", "noscript"])
    return _squeezed(tree.body.text()) if tree.body else ""


def _squeezed(text: str) -> str:
    return "".join(text.replace("\N{SOFT HYPHEN}", "").split())
