"""Keeping each page's pieces in step with its versions, and the back end with the pieces.

The ledger changes first and the back end follows, so after a crash it tells what is left to do.
"""

import bisect
import json
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from enum import IntEnum

from backtrail.archive.digests import short_hash, tags_in
from backtrail.archive.exchange import Source
from backtrail.archive.renditions import Renditions
from backtrail.archive.schema import IN_LIST, listed
from backtrail.search.backend import Entry
from backtrail.search.documents import Document
from backtrail.search.languages import LANGUAGES
from backtrail.search.ledger import Ledger
from backtrail.search.pieces import Keys, entry_for, group
from backtrail.search.sections import Sections, sections_of

_SCHEMA = """
CREATE TABLE IF NOT EXISTS pieces (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    page INTEGER NOT NULL,
    state INTEGER NOT NULL,
    digest INTEGER NOT NULL,
    holders TEXT NOT NULL  -- a JSON list of version numbers
);
CREATE INDEX IF NOT EXISTS pieces_by_page ON pieces (page);
CREATE INDEX IF NOT EXISTS pieces_by_state ON pieces (state);
CREATE TABLE IF NOT EXISTS erasing_pages (page INTEGER PRIMARY KEY);
"""


class State(IntEnum):
    ADDING = 0
    INDEXED = 1
    DELETING = 2
    DELETED = 3  # but its text may be on disk still, until its page is erased


_TO_EXPUNGE = f"FROM pieces WHERE page IN erasing_pages AND +state = {State.DELETED}"


@dataclass(frozen=True, slots=True)
class NewPiece:
    id: int
    keys: Keys
    holders: list[int]


class Regrouper:
    def __init__(self, ledger: Ledger, renditions: Renditions) -> None:
        self._ledger, self._renditions = ledger, renditions
        ledger.define(_SCHEMA)

    def begin(self, pages: Collection[int]) -> dict[int, list[NewPiece]]:
        """Decide what the back end must do for these pages."""
        self._advance(State.ADDING, State.DELETING)  # an attempt that failed may have added them
        return {page: self._regroup(page) for page in pages}

    def to_add(
        self, new: dict[int, list[NewPiece]], documents: Iterable[Document]
    ) -> Iterator[Entry]:
        """`documents` are those at hand. Other pieces are made from the renditions."""
        wholes = {document.keys: document.whole for document in documents}
        for page, pieces in new.items():
            leads = self._ledger.leads_to(page).values()
            sections = {key: section for lead in leads for key, section in lead.items()}
            for piece in pieces:
                if whole := wholes.get(piece.keys):
                    yield replace(whole, id=piece.id)
                    continue
                for holder in reversed(piece.holders):
                    if all(key in sections for key in piece.keys):
                        break
                    sections |= self._sections_of(holder)
                # A key is missing only if its rendition has changed, and then a put is on its way.
                yield entry_for(piece.id, {k: sections[k] for k in piece.keys if k in sections})

    def to_delete(self) -> list[int]:
        return self._ledger.column("SELECT id FROM pieces WHERE state = ?", [State.DELETING])

    def finish(self, pages: Collection[int]) -> None:
        """Note that the back end has caught up."""
        with self._ledger.transaction():
            self._advance(State.ADDING, State.INDEXED)
            self._advance(State.DELETING, State.DELETED)
            self._ledger.execute(f"DELETE FROM changed_pages WHERE page {IN_LIST}", [listed(pages)])

    def begin_erasing(self, pages: Collection[int]) -> None:
        """Do what needs no back end, and note that it has these pages to expunge."""
        with self._ledger.transaction():
            for page in pages:
                self._drop_unseen_versions(page)
                self._ledger.execute("INSERT OR IGNORE INTO erasing_pages VALUES (?)", [page])

    def count_erasing(self) -> int:
        return int(self._ledger.value("SELECT count(*) FROM erasing_pages"))

    def to_expunge(self) -> list[int]:
        return self._ledger.column(f"SELECT id {_TO_EXPUNGE}")

    def finish_erasing(self) -> None:
        with self._ledger.transaction():
            self._ledger.execute(f"DELETE {_TO_EXPUNGE}")
            self._ledger.execute("DELETE FROM erasing_pages")

    def _drop_unseen_versions(self, page: int) -> None:
        self._ledger.execute(
            "DELETE FROM versions WHERE page = ? "
            "AND NOT EXISTS (SELECT 1 FROM visits WHERE version = versions.id)",
            [page],
        )

    def _regroup(self, page: int) -> list[NewPiece]:
        ledger = self._ledger
        self._drop_unseen_versions(page)
        self._attach_history(page)
        leads = ledger.leads_to(page)
        versions = {
            number: [*tags_in(keys), *leads.get(number, ())]
            for number, keys in ledger.rows(
                "SELECT number, keys FROM versions WHERE page = ?", [page]
            )
        }
        sql = "SELECT digest, id, holders FROM pieces WHERE page = ? AND +state = ?"
        indexed = {row["digest"]: row for row in ledger.rows(sql, [page, State.INDEXED])}
        new = []
        for keys, holders in group(versions).items():
            digest, written = short_hash(repr(keys)), json.dumps(holders)
            if (row := indexed.pop(digest, None)) is None:
                sql = "INSERT INTO pieces VALUES (NULL, ?, ?, ?, ?) RETURNING id"
                piece = ledger.value(sql, [page, State.ADDING, digest, written])
                new.append(NewPiece(piece, keys, holders))
            elif row["holders"] != written:
                ledger.execute("UPDATE pieces SET holders = ? WHERE id = ?", [written, row["id"]])
        for row in indexed.values():
            ledger.execute("UPDATE pieces SET state = ? WHERE id = ?", [State.DELETING, row["id"]])
        return new

    def _attach_history(self, page: int) -> None:
        visits = self._ledger.visits_to(page)[::-1]
        bodies = [visit for visit in visits if visit["source"] != Source.HISTORY]
        for visit in (visit for visit in visits if visit["source"] == Source.HISTORY):
            after = bisect.bisect(bodies, visit["time"], key=lambda body: body["time"])
            around = bodies[max(after - 1, 0) : after + 1]
            gaps = [(abs(body["time"] - visit["time"]), body["version"]) for body in around]
            if (nearest := min(gaps)[1] if gaps else None) != visit["attached"]:
                sql = "UPDATE visits SET attached = ? WHERE id = ?"
                self._ledger.execute(sql, [nearest, visit["id"]])

    def _sections_of(self, number: int) -> Sections:
        version = self._ledger.version(number)
        if version is None or (rendition := self._renditions.get(version["id"])) is None:
            return {}
        return sections_of(version["url"], rendition, LANGUAGES[version["language"]])

    def _advance(self, old: State, new: State) -> None:
        self._ledger.execute("UPDATE pieces SET state = ? WHERE state = ?", [new, old])
