"""What the catalog knows of visits that the extension saw, and what that means for ranking."""

from bisect import bisect
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from pydantic import ValidationError

from backtrail.archive.archive import Archive
from backtrail.archive.entries import Visit
from backtrail.archive.exchange import Source
from backtrail.archive.schema import IN_LIST, SECOND, SELECT_VISITS, as_visit, listed, to_micros
from backtrail.page.model import Block, Rendition
from backtrail.page.urls import page_key
from backtrail.service.companion.messages import Spell
from backtrail.trails.notes import Attention, read_attention

# The proxy stamps a request a little after the browser does.
_EARLIEST, _LATEST = -2 * SECOND, 10 * SECOND
_SNAPSHOT_DELAY = timedelta(seconds=15)
_SILENCE = timedelta(minutes=2)  # the extension calls twice a minute

# A visit's weight by its seconds of reading: never looked at, dismissed, looked at, read, studied.
_READING_STEPS = (0.5, 3, 20, 120)
_VISIT_WEIGHTS = (0.75, 0.85, 1.0, 1.15, 1.25)
_POPUP_SECONDS = 10  # spent on a pop-up before it counts as looked at
# A block's weight by its seconds in view: never, scrolled past, read.
_VIEWING_STEPS = (0.01, 3)
_BLOCK_WEIGHTS = (0.8, 1.0, 1.2)
_VISITS_HEEDED = 20

# Notes come after their visit, in an import too, and each changes how it is indexed.
_SCHEMA = """
CREATE TRIGGER IF NOT EXISTS reread AFTER INSERT ON captures
WHEN new.kind IN ('snapshot', 'layout', 'screenshot', 'reading') BEGIN
    INSERT OR REPLACE INTO tasks (visit, task, urgency)
    SELECT id, 'words', time * (source = 'browsed') FROM visits JOIN captures USING (id)
    WHERE id = new.about;
END;
"""
_SHOWING = "id IN (SELECT visit FROM shown JOIN versions USING (number) WHERE version = ?1)"
_NOTED = """EXISTS (SELECT 1 FROM captures AS note
                    WHERE (note.about = visits.id OR note.id = visits.id) AND note.kind = ?2)"""


class Extent(NamedTuple):
    """Of the notes about a visit."""

    notes: int
    size: int


class Sightings:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._database = archive.database
        self._database.define(_SCHEMA)
        self._heard = datetime.min.replace(tzinfo=UTC)

    def hear(self) -> None:
        self._heard = datetime.now(UTC)

    @property
    def is_in_touch(self) -> bool:
        return datetime.now(UTC) - self._heard < _SILENCE

    def is_awaited(self, visit: Visit) -> bool:
        """Whether an extension may be about to send a snapshot of it."""
        is_young = abs(datetime.now(UTC) - visit.time) < _SNAPSHOT_DELAY
        return is_young and visit.source is Source.BROWSED and self.is_in_touch

    def visit_at(self, url: str, time: datetime) -> Visit | None:
        """The visit that a tab began at this time, whoever recorded it."""
        return next(iter(self._near(page_key(url), time, _EARLIEST, _LATEST, "true")), None)

    def join(self, visit: Visit) -> list[str]:
        """Make one visit of a snapshot and the response that the proxy delivered after it.

        Only the catalog changes, so a rebuild does this again. Returns the visits that are gone.
        """
        sightings = self._near(visit.page, visit.time, -_LATEST, -_EARLIEST, "kind = 'snapshot'")
        gone = []
        for sighting in sightings:
            twins = self._near(visit.page, sighting.time, _EARLIEST, _LATEST, "kind = ''")
            if twins:
                self._hand_over(sighting.id, twins[0].id)
                gone.append(sighting.id)
        return gone

    def extent(self, visit_id: str) -> Extent:
        sql = "SELECT count(*), total(size) FROM captures WHERE about = ?"
        count, size = self._database.rows(sql, [visit_id])[0]
        return Extent(count, int(size))

    def is_seen(self, visit_id: str) -> bool:
        return bool(self._archive.catalog.notes(visit_id, "snapshot"))

    def witnesses(self, version: str, kind: str, also: str = "") -> list[str]:
        """The latest of a version's visits, and `also` this one, that have such a note."""
        return self._database.column(
            f"""SELECT id FROM visits JOIN captures USING (id)
                WHERE ({_SHOWING} OR id = ?3) AND {_NOTED} ORDER BY time DESC, id LIMIT ?4""",
            [version, kind, also, _VISITS_HEEDED],
        )

    def heirs(self, version: str) -> list[str]:
        """The visits to read again when a seen version has lost one that it may have come from."""
        rendition = self._archive.versions.renditions.get(version)
        if rendition is None or rendition.kind != "seen":
            return []
        heirs = self.witnesses(version, "snapshot")[:1] + self.witnesses(version, "screenshot")[:1]
        anyone = f"SELECT id FROM visits WHERE {_SHOWING} LIMIT 1"
        return heirs or self._database.column(anyone, [version])

    def disown(self, pages: Collection[str]) -> list[str]:
        """Drop pictures that a forgotten visit may have lent. Returns the visits to read again."""
        heirs = []
        for version in self._database.column(
            f"""SELECT DISTINCT version FROM visits JOIN shown ON visit = id
                JOIN versions USING (number) WHERE page {IN_LIST}""",
            [listed(pages)],
        ):
            if found := self.heirs(version):
                self._database.execute("DELETE FROM pictures WHERE version = ?", [version])
                heirs += found
        return heirs

    def weight(self, visit_id: str) -> float | None:
        """None for a visit that the extension did not see."""
        notes = self._readings([visit_id])
        if not (notes or self.is_seen(visit_id)):
            return None
        seconds = read_attention(self._archive, notes).seconds or 0
        with suppress(ValidationError):  # notes also come in imported files
            if notes and Spell.model_validate_json(self._archive.read(notes[0]).body).popup:
                seconds -= _POPUP_SECONDS
        return _VISIT_WEIGHTS[bisect(_READING_STEPS, seconds)]

    def attended(self, rendition: Rendition, visit_ids: Sequence[str]) -> Rendition:
        """With each block weighted by how long these visits had it in view."""
        attention = read_attention(self._archive, self._readings(visit_ids))
        return replace(rendition, blocks=tuple(_weighted(b, attention) for b in rendition.blocks))

    def _readings(self, visit_ids: Sequence[str]) -> list[str]:
        notes = self._archive.catalog.notes
        return [note.id for visit_id in visit_ids for note in notes(visit_id, "reading")]

    def _near(self, page: str, time: datetime, start: int, end: int, where: str) -> list[Visit]:
        rows = self._database.rows(
            f"""{SELECT_VISITS} WHERE page = ?1 AND source = 'browsed' AND {where}
                AND time - ?2 BETWEEN ?3 AND ?4 ORDER BY abs(time - ?2), id""",
            [page, to_micros(time), start, end],
        )
        return [as_visit(row) for row in rows]

    def _hand_over(self, old: str, new: str) -> None:
        with self._database.transaction():
            reached = self._database.column(
                "SELECT about FROM captures WHERE also_about = ?", [old]
            )
            for change in (
                "about = ?2 WHERE about = ?1 OR id = ?1",
                "also_about = ?2 WHERE also_about = ?1",
            ):
                self._database.execute(f"UPDATE captures SET {change}", [old, new])
            version = self._archive.versions.version_of(old)
            self._archive.ledger.demote([old])
            self._archive.versions.prune([version] if version else [])
            self._archive.tasks.add("words", [new, *reached])


def _weighted(block: Block, attention: Attention) -> Block:
    seconds = max(map(attention.on, block.text.split("\n")))
    return replace(block, attention=_BLOCK_WEIGHTS[bisect(_VIEWING_STEPS, seconds)])
