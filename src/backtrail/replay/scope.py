"""Decides which captures a replayed page may be given. The page may be hostile."""

import re
from datetime import datetime, timedelta
from functools import cached_property

from backtrail.errors import BacktrailError
from backtrail.ingest.documents import read_document
from backtrail.page.urls import host_of, origin_of, page_key, resolve, resource_key, site_of
from backtrail.store.archive import Archive
from backtrail.store.dates import http_date
from backtrail.store.entries import Capture, Visit
from backtrail.store.exchange import Headers
from backtrail.store.use_index import LOADED, POSSIBLE

FRAME_DESTINATIONS = frozenset({"document", "iframe", "frame", "embed", "object"})

_LOADING_TIME = timedelta(minutes=10)

_PERSONAL = re.compile("private|no-store", re.IGNORECASE)
_ASSET_DESTINATIONS = frozenset(
    {"audio", "font", "image", "script", "sharedworker", "style", "track", "video", "worker"}
)
_ASSET_TYPE = re.compile(r"^(image|audio|video|font)/|css$|(java|ecma)script|font|woff|wasm")
_ASSET_PATH = re.compile(
    r"[^?]*\.(css|m?js|wasm|woff2?|[ot]tf|eot|png|jpe?g|gif|webp|avif|svg|ico|mp[34]|webm)(\?|$)",
    re.IGNORECASE,
)


class CaptureScope:
    """The captures that a visit used, and those that any page of its site could have loaded."""

    def __init__(self, archive: Archive, visit: Visit) -> None:
        self._archive = archive
        self._visit = visit
        user = archive.catalog.subject_of(visit.id, "snapshot") or visit.id  # one may stand in
        self._is_known = archive.uses.is_known(user)
        self._users = {user}  # and its frames that were filed as visits
        self._origins = {origin_of(visit.url)}
        self._loaded_by = visit.time + _LOADING_TIME
        if later := archive.catalog.next_visit(visit):
            self._loaded_by = min(self._loaded_by, later.time)

    def admits(self, capture: Capture, destination: str) -> bool:
        if capture.id == self._visit.id:
            return True
        how = self.how_used(capture)
        if capture.is_visit:
            is_frame = destination in FRAME_DESTINATIONS and capture.destination != "document"
            return is_frame and (how > POSSIBLE or self._may_be_frame(capture))
        is_asset = capture.method == "GET" and _is_asset(capture)
        if capture.destination == "document" and not is_asset:
            return False
        if self._is_known and how:
            return True
        # Without a Referer, a use may rest on the time alone, or on what the page itself claims.
        if how or is_asset:
            was_asked_for = capture.referrer and how & (LOADED | POSSIBLE)
            return bool(was_asked_for) or self._is_shareable(capture)
        is_shared = not self._is_known and capture.method == "GET" and self._is_same_site(capture)
        return is_shared and self._was_cacheable(capture)

    def how_used(self, capture: Capture) -> int:
        return max(self._archive.uses.how(user, capture.id) for user in tuple(self._users))

    def add_frame(self, frame: Capture) -> None:
        self._origins.add(origin_of(frame.url))
        if frame.is_visit:
            self._users.add(frame.id)

    def is_during_load(self, capture: Capture) -> bool:
        return self._visit.time <= capture.time < self._loaded_by

    def recorded_origins(self) -> set[str]:
        """The origins that the visit and its frames called."""
        used = (each for user in tuple(self._users) for each in self._archive.uses.captures(user))
        return self._origins | {origin_of(capture.url) for capture in used}

    def _may_be_frame(self, capture: Capture) -> bool:
        """Whether a capture that was filed as a visit may be one of this visit's frames.

        Without Sec-Fetch-Dest, a frame that a script made was filed as a page of its own.
        """
        if self._is_known or abs(capture.time - self._visit.time) > _LOADING_TIME:
            return False
        if origin_of(capture.url) != origin_of(self._visit.url):  # its scripts cannot read that
            return not capture.referrer or origin_of(capture.referrer) in self._origins
        frames, links = self._frames_and_links
        key = resource_key(capture.url)
        return key in frames or (
            page_key(capture.referrer) == self._visit.page and key not in links
        )

    @cached_property
    def _frames_and_links(self) -> tuple[set[str], set[str]]:
        try:
            page = read_document(self._archive, self._visit, self._visit.id)
        except BacktrailError:
            return set(), set()

        def addresses(selector: str, name: str) -> set[str]:
            urls = (
                resolve(node.attrs.get(name) or "", page.url) for node in page.dom.css(selector)
            )
            return {resource_key(url) for url in urls if url}

        frames = addresses("iframe, frame, embed", "src") | addresses("object", "data")
        return frames, addresses("a", "href")

    def _is_shareable(self, capture: Capture) -> bool:
        """Whether a capture is safe to share: this site's own, or not marked as private."""
        if self._is_same_site(capture):
            return True
        return not _PERSONAL.search(self._headers(capture).get("cache-control"))

    def _is_same_site(self, capture: Capture) -> bool:
        """Whether a page of this site loaded the capture. Browsers keep a cache per site."""
        site = site_of(host_of(capture.referrer or capture.url))
        return any(site == site_of(host_of(origin)) for origin in tuple(self._origins))

    def _was_cacheable(self, capture: Capture) -> bool:
        headers = self._headers(capture)
        if "public" in headers.get("cache-control").lower():
            return True
        age = self._visit.time - capture.time
        return timedelta() < age <= _freshness(headers, capture.time)

    def _headers(self, capture: Capture) -> Headers:
        try:
            return self._archive.read(capture.id).response_headers
        except BacktrailError:
            return Headers([("cache-control", "no-store")])


def _is_asset(capture: Capture) -> bool:
    """Whether a capture is of a kind that any page may embed, or may redirect to one."""
    if capture.destination in _ASSET_DESTINATIONS or _ASSET_TYPE.search(capture.media_type):
        return True
    if 300 <= capture.status < 400:
        return not capture.destination
    return "html" not in capture.media_type and bool(_ASSET_PATH.match(capture.url))


def _freshness(headers: Headers, recorded: datetime) -> timedelta:
    """How long a browser reuses the response without asking again (RFC 9111, section 4.2)."""
    control = headers.get("cache-control").lower()
    if "no-store" in control or "no-cache" in control:
        return timedelta()
    if lifetimes := re.findall(r"(?:max-age|stale-while-revalidate)=(\d{1,10})", control):
        return timedelta(seconds=sum(map(int, lifetimes[:2])))
    if headers.get("expires"):
        return (http_date(headers.get("expires")) or recorded) - recorded
    return (recorded - (http_date(headers.get("last-modified")) or recorded)) / 10
