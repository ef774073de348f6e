"""Keeping each page's pieces in step with its versions, and the back end with the pieces.

The ledger changes first and the back end follows, so after a crash it tells what is left to do.
"""

import bisect
import json
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from enum import IntEnum

from backtrail.page.languages import LANGUAGES
from backtrail.search.backend import Entry
from backtrail.search.block_groups import Keys, entry_for, group
from backtrail.search.documents import Document
from backtrail.search.ledger import Ledger
from backtrail.search.sections import Sections, sections_of
from backtrail.store.digests import short_hash, tags_in
from backtrail.store.exchange import Source
from backtrail.store.renditions import Renditions
from backtrail.store.sql import IN_LIST, listed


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
        return self._ledger.database.column(
            "SELECT id FROM pieces WHERE state = ?", [State.DELETING]
        )

    def finish(self, pages: Collection[int]) -> None:
        """Note that the back end has caught up."""
        with self._ledger.database.transaction():
            self._advance(State.ADDING, State.INDEXED)
            self._advance(State.DELETING, State.DELETED)
            self._ledger.database.execute(
                f"DELETE FROM changed_pages WHERE page {IN_LIST}", [listed(pages)]
            )

    def begin_erasing(self, pages: Collection[int]) -> None:
        """Do what needs no back end, and note that it has these pages to expunge."""
        with self._ledger.database.transaction():
            for page in pages:
                self._drop_unseen_versions(page)
                self._ledger.database.execute(
                    "INSERT OR IGNORE INTO erasing_pages VALUES (?)", [page]
                )

    def count_erasing(self) -> int:
        return int(self._ledger.database.value("SELECT count(*) FROM erasing_pages"))

    def to_expunge(self) -> list[int]:
        return self._ledger.database.column(f"SELECT id {_TO_EXPUNGE}")

    def finish_erasing(self) -> None:
        with self._ledger.database.transaction():
            self._ledger.database.execute(f"DELETE {_TO_EXPUNGE}")
            self._ledger.database.execute("DELETE FROM erasing_pages")

    def _drop_unseen_versions(self, page: int) -> None:
        self._ledger.database.execute(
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
            for number, keys in ledger.database.rows(
                "SELECT number, keys FROM versions WHERE page = ?", [page]
            )
        }
        sql = "SELECT digest, id, holders FROM pieces WHERE page = ? AND +state = ?"
        indexed = {row["digest"]: row for row in ledger.database.rows(sql, [page, State.INDEXED])}
        new = []
        for keys, holders in group(versions).items():
            digest, written = short_hash(repr(keys)), json.dumps(holders)
            if (row := indexed.pop(digest, None)) is None:
                sql = "INSERT INTO pieces VALUES (NULL, ?, ?, ?, ?) RETURNING id"
                piece = ledger.database.value(sql, [page, State.ADDING, digest, written])
                new.append(NewPiece(piece, keys, holders))
            elif row["holders"] != written:
                ledger.database.execute(
                    "UPDATE pieces SET holders = ? WHERE id = ?", [written, row["id"]]
                )
        for row in indexed.values():
            ledger.database.execute(
                "UPDATE pieces SET state = ? WHERE id = ?", [State.DELETING, row["id"]]
            )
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
                self._ledger.database.execute(sql, [nearest, visit["id"]])

    def _sections_of(self, number: int) -> Sections:
        version = self._ledger.version(number)
        if version is None or (rendition := self._renditions.get(version["id"])) is None:
            return {}
        return sections_of(version["url"], rendition, LANGUAGES[version["language"]])

    def _advance(self, old: State, new: State) -> None:
        self._ledger.database.execute("UPDATE pieces SET state = ? WHERE state = ?", [new, old])
