"""Fetches, on request, what a visit did not load: lazy pictures, further parts, audio and video."""

import ipaddress
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from selectolax.lexbor import LexborNode

from backtrail.capture.fetcher.client import Request
from backtrail.capture.fetcher.errors import FetchError, SkippedError, TooLargeError
from backtrail.capture.fetcher.service import Fetching
from backtrail.core import Core
from backtrail.errors import NotArchivedError
from backtrail.ingest.documents import shown_document
from backtrail.page.hosts import is_loopback
from backtrail.page.urls import host_of, page_key, resolve
from backtrail.progress import OnProgress, Progress, unwatched
from backtrail.replay.article import picture_sources
from backtrail.replay.library import Library
from backtrail.replay.matching import Matcher
from backtrail.search.service import Searcher
from backtrail.stars.interface import Completion, CompletionInterface
from backtrail.stars.parts import MAX_PARTS, next_part_url
from backtrail.store.entries import Visit
from backtrail.store.exchange import Exchange, Headers, Source
from backtrail.store.ranges import part_of
from backtrail.ui.amounts import format_size

MAX_FILES = 500
MAX_MEDIA_BYTES = 2 * 2**30  # of one file
RANGE_BYTES = 4 * 2**20  # no more of it is ever in memory


class Completer(CompletionInterface):
    """Fetches from the live site what a visit did not load, and stores it with the visit."""

    def __init__(self, core: Core) -> None:
        self._core = core
        self._archive = core.archive
        self._library = core.get(Library)
        self._fetching = core.get(Fetching)

    def complete(
        self, url: str, at: datetime | None = None, on_progress: OnProgress = unwatched
    ) -> Completion:
        return self.complete_visit(self._library.visit(url, at), on_progress)

    def complete_visit(self, visit: Visit, on_progress: OnProgress = unwatched) -> Completion:
        """Fetch what a visit and its further parts still lack."""
        if visit.source is Source.HISTORY:
            raise NotArchivedError("This visit has no copy. `backtrail add` fetches one.")
        done, seen = Completion(), {visit.page}
        part: Visit | None = visit
        while part:
            self._fetch_files(part, done, on_progress)
            part = self._next_part(part, seen, done)
        self._archive.files.sync()
        return done

    def _next_part(self, visit: Visit, seen: set[str], done: Completion) -> Visit | None:
        self._core.get(Searcher).settle()  # only a page that has been read names its next part
        url = next_part_url(self._archive, visit)
        if not url or page_key(url) in seen:
            return None
        if len(seen) > MAX_PARTS:
            done.missed[url] = f"Only {MAX_PARTS} further parts are fetched."
            return None
        seen.add(page_key(url))
        if not self._archive.catalog.nearest_visit(url):
            report = self._fetching.add([url])
            done.parts += len(report.fetched)
            done.missed |= {each.url: each.reason for each in (*report.failed, *report.skipped)}
        return self._archive.catalog.nearest_visit(url, visit.time)

    def _fetch_files(self, visit: Visit, done: Completion, on_progress: OnProgress) -> None:
        missing, is_public = list(self._missing(visit).items()), self._is_public(visit)
        for url, _ in missing[MAX_FILES:][:1]:
            done.missed[url] = f"Only {MAX_FILES} files are fetched at a time. Ask again."
        for number, (url, kind) in enumerate(missing[:MAX_FILES]):
            on_progress(Progress("Completing", number, len(missing[:MAX_FILES])))
            request = Request(url, kind, visit.url, is_public, visit=visit.id)
            try:
                if kind == "image":
                    self._store(visit, self._fetching.follow(request))
                    done.pictures += 1
                else:
                    self._fetch_media(visit, request, on_progress)
                    done.media += 1
            except FetchError as error:
                done.missed[url] = str(error)

    def _fetch_media(self, visit: Visit, request: Request, on_progress: OnProgress) -> None:
        """Fetch and store a file; a large one in ranges, each stored as it arrives."""
        try:
            self._store(visit, self._fetching.follow(request))
            return
        except TooLargeError:
            pass
        start, total, first = 0, 1, None
        while start < total:
            asked = Headers([("Range", f"bytes={start}-{start + RANGE_BYTES - 1}")])
            *redirects, part = self._fetching.follow(replace(request, headers=asked))
            got, total = part_of(part) or (-1, 0)
            version = (
                total,
                *(part.response_headers.get(name) for name in ("etag", "last-modified")),
            )
            if got != start or not part.body or version != (first := first or version):
                raise FetchError("The file changed, or its server does not send it in parts.")
            if total > MAX_MEDIA_BYTES:
                raise FetchError(f"It is larger than {format_size(MAX_MEDIA_BYTES)}.")
            self._store(visit, [*(() if start else redirects), part])
            start += len(part.body)
            on_progress(Progress("Fetching media", start, total))

    def _store(self, visit: Visit, exchanges: list[Exchange]) -> None:
        if exchanges[-1].status not in (200, 206):
            raise FetchError(f"The server answered {exchanges[-1].status}.")
        for exchange in exchanges:
            admission = self._core.intake.admit(
                replace(exchange, visit=visit.id, page_url=visit.url)
            )
            if admission.dropped:
                raise SkippedError(f"It was left out ({admission.dropped}).")

    def _missing(self, visit: Visit) -> dict[str, str]:
        """The addresses that a page names and the archive lacks, each with its kind."""
        page, matcher = shown_document(self._archive, visit).page, Matcher(self._archive, visit)

        def lacking(references: list[str], kind: str) -> dict[str, str]:
            """The first of these alternative sources, unless one of them is archived."""
            urls = [url for each in references if (url := resolve(each, page.base_url))]
            is_held = any(self._holds(matcher, url, kind) for url in urls)
            return {} if is_held else dict.fromkeys(urls[:1], kind)

        missing: dict[str, str] = {}
        for picture in page.dom.css("img:not([width='0'],[width='1'])"):  # those are counters
            missing |= lacking(_without_placeholder(picture), "image")
        for video in page.dom.css("video[poster]:not([poster=''])"):
            missing |= lacking([video.attributes["poster"] or ""], "image")
        for player in page.dom.css("audio,video"):
            sources = player.css("[src]:not([src=''],track,img)")
            missing |= lacking([each.attributes["src"] or "" for each in sources], str(player.tag))
        return missing

    def _holds(self, matcher: Matcher, url: str, kind: str) -> bool:
        found = matcher.final(url, kind)
        if found is None or found.status != 206:
            return found is not None and found.status < 300 and not found.truncated
        return self._archive.catalog.part_holding(found.id, -1) is not None

    def _is_public(self, visit: Visit) -> bool:
        """Whether a page came from the internet, and so must not lead to the local network."""
        host = host_of(visit.url)
        address = self._archive.read_stored(visit.id).ip or (
            "127.0.0.1" if is_loopback(host) else host
        )
        with suppress(ValueError):
            return self._fetching.network_config().is_public(str(ipaddress.ip_address(address)))
        return True


def _without_placeholder(picture: LexborNode) -> list[str]:
    sources = list(picture_sources(picture))
    is_lazy = any(
        name.startswith("data-") and value in sources for name, value in picture.attributes.items()
    )
    is_lazy = is_lazy or "data-srcset" in picture.attributes
    return sources[:-1] if is_lazy and picture.attributes.get("src") else sources
