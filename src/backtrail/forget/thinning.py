"""Replaces old visits by their thin copies, and erases what only they needed."""

from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cache

from backtrail.background import ThreadActivity
from backtrail.errors import BacktrailError
from backtrail.forget.interface import Saving, ThinningInterface
from backtrail.ingest.documents import shown_document
from backtrail.ingest.reading import read_visit
from backtrail.page.parsed import ParsedPage
from backtrail.progress import OnProgress, Progress, unwatched
from backtrail.replay.matching import Matcher
from backtrail.search.service import Searcher
from backtrail.store import warc
from backtrail.store.archive import identified
from backtrail.store.entries import Visit
from backtrail.store.exchange import Event, Exchange, Headers
from backtrail.store.thinning import THIN_STATUS, THUMBNAIL_EVENT, plan_thinning, unthinned

_BATCH = 500  # each ends in rewriting the files that held it
_SAMPLE = 50  # thin copies that a preview makes
_LEAST_TEXT = 400  # characters; with less, a page that has scripts is mostly drawn by them
_INTERVAL_SECONDS = 24 * 3600
_STALE_HEADERS = (
    *("content-encoding", "content-length", "content-range", "content-security-policy"),
    *("etag", "last-modified", "link", "refresh"),
)


class Thinning(ThreadActivity, ThinningInterface):
    _join_seconds = 0  # an interrupted thinning finishes at the next start

    def days(self) -> int | None:
        days: int | None = self._core.settings.value("SELECT days FROM thinning")
        return days

    def set_days(self, days: int | None) -> None:
        self._core.settings.execute("INSERT OR REPLACE INTO thinning VALUES (1, ?)", [days])

    def preview(self, days: int) -> Saving:
        visits = self._due(days)
        sample = visits[:: -(-len(visits) // _SAMPLE) or 1]
        copies = self._copies(sample)
        if not copies:
            return Saving()
        size = sum(len(warc.encode(each)) for copy in copies.values() for each in copy)
        erasure = plan_thinning(self._archive, self._core.exclusions, [v.id for v in visits])
        return Saving(len(visits), erasure.size, size * len(visits) // len(copies))

    def thin(self, days: int, on_progress: OnProgress = unwatched) -> Saving:
        visits, thinned, before, after = self._due(days), 0, 0, 0
        for start in range(0, len(visits), _BATCH):
            on_progress(Progress("Thinning", start, len(visits)))
            copies = self._copies(visits[start : start + _BATCH])
            with self._core.eraser.lock:
                # Meanwhile, one may have been forgotten or starred.
                ids = self._archive.records.visits_among(copies) - self._core.eraser.spared()
                if not ids or self._stopping.is_set():
                    continue
                erasure = plan_thinning(self._archive, self._core.exclusions, ids)
                records = [each for key in copies if key in ids for each in copies[key]]
                self._core.eraser.replace(erasure, records)
                places = (self._archive.records.location(each.id) for each in records)
                after += sum(place.length for place in places if place)
            thinned, before = thinned + len(ids), before + erasure.size
        return Saving(thinned, before, after)

    def _run(self) -> None:
        self._repeat(self._thin_due, _INTERVAL_SECONDS, "Old visits could not be thinned.")

    def _thin_due(self) -> None:
        if days := self.days():
            self.thin(days)

    def _due(self, days: int) -> list[Visit]:
        self._core.get(Searcher).settle()  # only a page that has been read says what it needs
        spared = self._core.eraser.spared()
        visits = unthinned(self._archive, datetime.now(UTC) - timedelta(days=days))
        return [visit for visit in visits if visit.id not in spared]

    def _copies(self, visits: list[Visit]) -> dict[str, list[Exchange]]:
        """Each visit's replacement records: its thin copy, and perhaps a thumbnail.

        A visit that cannot be read is left out, and so stays as it is.
        """
        from backtrail.forget.thin_copy import THIN_TYPE, small_webp, thin_copy  # slow to import
        from backtrail.replay.renderer import Renderer

        archive = self._archive
        copies: dict[str, list[Exchange]] = {}
        pictured: set[bytes] = set()
        with ExitStack() as stack:
            renderer = cache(lambda: stack.enter_context(Renderer(archive)))
            for visit in visits:
                if self._stopping.is_set():
                    break
                with suppress(BacktrailError):
                    shown = shown_document(archive, visit)
                    rendition = archive.versions.rendition_of(visit.id)
                    indexed = rendition.texts if rendition else []
                    texts = [*read_visit(archive, visit).texts, *indexed]
                    is_drawn = shown.id == visit.id and _needs_rendering(shown.page, indexed)
                    html = (is_drawn and renderer().markup(visit)) or shown.page.html
                    body = thin_copy(Matcher(archive, visit), visit, html, texts)
                    copies[visit.id] = [_document(archive.read(visit.id), body, THIN_TYPE)]
                    version = archive.versions.version_of(visit.id) or ""
                    picture = small_webp(archive.versions.renditions.thumbnail(version) or b"")
                    if picture and picture not in pictured:
                        pictured.add(picture)
                        copies[visit.id].append(_thumbnail(visit, picture))
        return copies


def _needs_rendering(page: ParsedPage, texts: list[str]) -> bool:
    """Whether scripts draw most of a page's text, so that it must be rendered before they go."""
    length = sum(run.size for run in page.runs)
    is_bare = length < max(_LEAST_TEXT, sum(map(len, texts)) / 2)
    return is_bare and page.dom.css_first("script:not([type*=json])") is not None


def _document(original: Exchange, body: bytes, content_type: str) -> Exchange:
    """The thin copy's record. It names itself as its visit, so no uses are inferred for it."""
    headers = original.response_headers.without(*_STALE_HEADERS)
    return replace(
        original,
        status=THIN_STATUS,
        response_headers=headers.replacing("Content-Type", content_type),
        request_headers=original.request_headers.replacing("Sec-Fetch-Dest", "document"),
        body=body,
        aliases=(),
        event=None,
        visit=original.id,
        is_visit=True,
    )


def _thumbnail(visit: Visit, picture: bytes) -> Exchange:
    headers = Headers([("Content-Type", "image/webp")])
    event = Event(THUMBNAIL_EVENT, visit.id)
    return identified(
        Exchange(visit.url, visit.time, 200, headers, picture, source=visit.source, event=event)
    )
