"""Keeps each page's entries in step with its visits, and the back end with the entries.

The ledger changes first and the back end follows, so after a crash it tells what is left to do.
"""

import bisect
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from backtrail.page.model import Rendition
from backtrail.page.urls import host_of, page_key, site_of
from backtrail.search.backend import Entry, Tokens, date_rank
from backtrail.search.documents import Document, tokens_of
from backtrail.search.keys import address_keys, key
from backtrail.search.ledger import Ledger, State, VisitRow
from backtrail.search.months import month_of, zone_offsets
from backtrail.search.sections import sections_of
from backtrail.search.series import MAX_PARTS
from backtrail.store.database import Row
from backtrail.store.digests import short_hash
from backtrail.store.exchange import Source
from backtrail.store.renditions import Renditions
from backtrail.store.sql import IN_LIST, SECOND, listed

_TO_EXPUNGE = f"FROM entries WHERE page IN erasing_pages AND +state = {State.DELETED}"


@dataclass(frozen=True, slots=True)
class PlannedEntry:
    """All of an entry but the page's own text."""

    version: int
    text_digest: int
    language: str
    is_portal: bool
    result: int
    is_alone: bool
    labels: str
    url: str
    filetypes: list[str]
    times: list[int]
    months: list[str]
    notes: list[str]
    anchor_texts: list[str]


@dataclass(frozen=True, slots=True)
class Changes:
    pages: list[int]
    added: dict[int, tuple[str, PlannedEntry]]  # by id, with the id of its version
    dropped_versions: list[int]


class Entries:
    def __init__(self, ledger: Ledger, renditions: Renditions) -> None:
        self._ledger, self._database, self._renditions = ledger, ledger.database, renditions

    def follow_time_zone(self) -> None:
        """After a change of time zone, queue the pages whose visits may be in another month."""
        if (offsets := zone_offsets()) != self._database.value("SELECT offsets FROM time_zone"):
            with self._database.transaction():
                self._database.execute(
                    f"""INSERT OR IGNORE INTO changed_pages SELECT page FROM visits
                        WHERE strftime('%d', time / {SECOND}, 'unixepoch', '+1 day') <= '02'"""
                )
                self._database.execute("UPDATE time_zone SET offsets = ?", [offsets])

    def begin(self, changed: Collection[int]) -> Changes:
        """Decide what the back end must do for these pages, and the other parts of an article."""
        with self._database.transaction():
            self._advance(State.ADDING, State.DELETING)  # a failed attempt may have added them
            dropped = self._drop_unseen_versions(changed)
            pages = list({*changed, *self._other_parts(changed)})
            self._ledger.mark_changed(pages)
            versions, visits = self._ledger.versions_of(pages), self._ledger.visits_to(pages)
            sql = f"SELECT digest, id FROM entries WHERE page {IN_LIST} AND +state = ?"
            rows = self._database.rows(sql, [listed(pages), State.INDEXED])
            outdated, added = {row["digest"]: row["id"] for row in rows}, {}
            for page in pages:
                for planned in self._plan(page, self._attach_history(visits[page]), versions):
                    if outdated.pop(digest := short_hash(repr(planned)), None) is None:
                        version = versions[planned.version]
                        added[self._insert(planned, version, digest)] = version["id"], planned
            sql = f"UPDATE entries SET state = ? WHERE id {IN_LIST}"
            self._database.execute(sql, [State.DELETING, listed(outdated.values())])
        return Changes(pages, added, dropped)

    def to_add(self, changes: Changes, documents: Mapping[str, Document]) -> Iterator[Entry]:
        """The entries to write. Their text is from `documents`, by version, or the renditions."""
        for number, (version, planned) in changes.added.items():
            if version in documents and not (planned.notes or planned.anchor_texts):
                yield _entry(number, planned, documents[version].tokens)
                continue
            # A rendition is missing only if its visits are about to be removed.
            rendition = self._renditions.get(version) or Rendition("", ())
            extras = planned.notes, planned.anchor_texts
            sections = sections_of(planned.url, rendition, planned.language, *extras)
            yield _entry(number, planned, tokens_of(sections))

    def to_delete(self) -> list[int]:
        return self._database.column("SELECT id FROM entries WHERE state = ?", [State.DELETING])

    def finish(self, changes: Changes) -> None:
        """Note that the back end has caught up."""
        with self._database.transaction():
            self._advance(State.ADDING, State.INDEXED)
            self._advance(State.DELETING, State.DELETED)
            sql = f"DELETE FROM changed_pages WHERE page {IN_LIST}"
            self._database.execute(sql, [listed(changes.pages)])

    def begin_erasing(self, pages: Collection[int]) -> None:
        """Do what needs no back end, and note that it has these pages to expunge."""
        with self._database.transaction():
            self._drop_unseen_versions(pages)
            sql = "INSERT OR IGNORE INTO erasing_pages SELECT value FROM json_each(?)"
            self._database.execute(sql, [listed(pages)])

    def count_erasing(self) -> int:
        return int(self._database.value("SELECT count(*) FROM erasing_pages"))

    def to_expunge(self) -> list[int]:
        return self._database.column(f"SELECT id {_TO_EXPUNGE}")

    def finish_erasing(self) -> None:
        with self._database.transaction():
            self._database.execute(f"DELETE {_TO_EXPUNGE}")
            self._database.execute("DELETE FROM erasing_pages")

    def _drop_unseen_versions(self, pages: Collection[int]) -> list[int]:
        unseen = f"""FROM versions WHERE page {IN_LIST} AND NOT EXISTS (
                         SELECT 1 FROM visits WHERE page = versions.page AND version = key)"""
        # A chain that was too long to be an article may now be short enough.
        series = self._database.column(f"SELECT DISTINCT series {unseen}", [listed(pages)])
        dropped = self._database.column(f"DELETE {unseen} RETURNING key", [listed(pages)])
        self._ledger.mark_changed(page for each in series for page in self._parts_of(each))
        return dropped

    def _other_parts(self, pages: Collection[int]) -> list[int]:
        """The pages that are, or were until now, in one article with any of these."""
        articles = self._database.column(
            f"""SELECT series FROM versions WHERE page {IN_LIST} UNION
                SELECT result FROM entries WHERE page {IN_LIST} AND result != page""",
            [listed(pages)] * 2,
        )
        sql = f"SELECT page FROM entries WHERE result {IN_LIST} AND result != page AND +state = ?"
        former = self._database.column(sql, [listed(articles), State.INDEXED])
        return former + [page for article in articles for page in self._parts_of(article)]

    def _parts_of(self, series: int) -> list[int]:
        """The pages of a series, if they make an article."""
        within = "FROM versions WHERE series = ? AND NOT is_portal"
        pages = self._database.column(
            f"SELECT DISTINCT page {within} LIMIT ?", [series, MAX_PARTS + 1]
        )
        is_article = 1 < len(pages) <= MAX_PARTS and self._database.value(
            f"SELECT 1 {within} AND continues LIMIT 1", [series]
        )
        return pages if is_article else []

    def _attach_history(self, visits: list[VisitRow]) -> list[VisitRow]:
        bodies = [visit for visit in reversed(visits) if visit.source != Source.HISTORY]
        for i, visit in enumerate(visits):
            after = bisect.bisect(bodies, visit.time, key=lambda body: body.time)
            around = bodies[max(after - 1, 0) : after + 1] * (visit.source == Source.HISTORY)
            gaps = [(abs(body.time - visit.time), body.version) for body in around]
            if (nearest := min(gaps)[1] if gaps else None) != visit.attached:
                visits[i] = visit._replace(attached=nearest)
                sql = "UPDATE visits SET attached = ? WHERE id = ?"
                self._database.execute(sql, [nearest, visit.id])
        return visits

    def _plan(
        self, page: int, visits: list[VisitRow], versions: Mapping[int, Row]
    ) -> Iterator[PlannedEntry]:
        groups = defaultdict(list)
        for visit in visits:
            for version in (visit.version, visit.attached):
                if version and version in versions:
                    groups[version, visit.labels].append(visit)
        # A page belongs to one article, even if its title changed between versions.
        series = sorted({versions[version]["series"] for version, _ in groups})
        result = next((each for each in series if page in self._parts_of(each)), page)
        for (version, labels), group in reversed(groups.items()):
            own = [visit for visit in group if visit.version == version] or group
            times = sorted({visit.time for visit in group})
            yield PlannedEntry(
                version,
                versions[version]["digest"],
                versions[version]["language"],
                versions[version]["is_portal"],
                result,
                is_alone=result == page and len(groups) == 1,
                labels=labels,
                url=own[0].url,
                filetypes=sorted({visit.filetype for visit in own}),
                times=times,
                months=sorted({month for time in times if (month := month_of(time))}),
                notes=sorted({line for visit in group for line in visit.note.splitlines()}),
                anchor_texts=sorted({visit.anchor_text for visit in own} - {""}),
            )

    def _insert(self, planned: PlannedEntry, version: Row, digest: int) -> int:
        place = [version["page"], planned.result, planned.version, planned.labels]
        facts = [planned.language, planned.is_portal, version["is_bare"], planned.is_alone]
        sql = "INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id"
        return int(self._database.value(sql, [*place, *facts, digest, State.ADDING]))

    def _advance(self, old: State, new: State) -> None:
        self._database.execute("UPDATE entries SET state = ? WHERE state = ?", [new, old])


def _entry(number: int, planned: PlannedEntry, tokens: Tokens) -> Entry:
    host = host_of(planned.url)
    keys = [
        *address_keys(host, page_key(planned.url).partition("/")[2]),
        *(key("label", label) for label in planned.labels.splitlines()),
        *(key("filetype", filetype) for filetype in planned.filetypes),
        key("version", planned.version),
        key("result", planned.result),
    ]
    return Entry(
        number,
        planned.result,
        planned.is_alone,
        tokens,
        keys,
        site=site_of(host),
        months=planned.months,
        times=planned.times,
        newest=date_rank(planned.times[-1], planned.result),
        oldest=date_rank(-planned.times[0], planned.result),
    )
