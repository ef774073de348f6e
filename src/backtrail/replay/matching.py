"""Finds the capture that answers a request made by a replayed page."""

from collections.abc import Iterator
from contextlib import suppress

from backtrail.errors import BacktrailError
from backtrail.ingest.url_secrets import redact_url
from backtrail.page.urls import resolve, resource_key
from backtrail.replay.queries import query_distance
from backtrail.replay.responses import recorded_response
from backtrail.replay.scope import FRAME_DESTINATIONS, CaptureScope
from backtrail.store.archive import Archive
from backtrail.store.digests import digest_of_request
from backtrail.store.entries import Capture, Visit
from backtrail.store.exchange import REDIRECT_STATUSES, Exchange, Source
from backtrail.store.peer_keys import read_peer_keys
from backtrail.store.use_index import CACHED

_MAX_CANDIDATES = 200
_MAX_REDIRECT_LOOKUPS = 20


class Matcher:
    """Matches the requests of one replayed visit to captures."""

    def __init__(self, archive: Archive, visit: Visit) -> None:
        self.scope = CaptureScope(archive, visit)
        self._archive = archive
        self._visit = visit
        self._paired: dict[tuple[str, str], Capture] = {}

    def find(
        self, method: str, url: str, body: bytes = b"", *, destination: str = ""
    ) -> Capture | None:
        """The best capture that the visit could have loaded. `destination` is a Sec-Fetch-Dest."""
        if self._visit.source is Source.HISTORY:
            return None  # only its address and time are known
        self._archive.uses.catch_up_on(self._visit)
        is_frame = destination in FRAME_DESTINATIONS
        if is_frame and resource_key(url) == resource_key(self._visit.url):
            return self._archive.catalog.capture(self._visit.id)
        if method in ("GET", "HEAD"):
            found = self._get(url, destination, [])
        else:
            found = self._submit(method, url, body, destination)
        if found and is_frame:
            self.scope.add_frame(found)
        return found

    def holds(self, url: str) -> bool:
        """Whether a request for this picture would be answered with one."""
        found = self.find("GET", url, destination="image")
        return found is not None and found.status < 400

    def load(self, url: str, destination: str) -> Exchange | None:
        """The decoded response of the `final` capture; None if there is none to read."""
        capture = self.final(url, destination)
        with suppress(BacktrailError):
            return recorded_response(self._archive, capture) if capture else None
        return None

    def final(self, url: str, destination: str) -> Capture | None:
        """The capture that a GET ends at once its redirects are followed; None for an error."""
        for _ in range(_MAX_REDIRECT_LOOKUPS):
            capture = self.find("GET", url, destination=destination)
            if capture is None or capture.status >= 400:
                break
            if capture.status not in REDIRECT_STATUSES:
                return capture
            url = self._target(capture) or url
        return None

    def _get(self, url: str, destination: str, passed: list[str]) -> Capture | None:
        """The best capture for a GET.

        It skips redirects that lead back, as when a site sets a cookie and tries again.
        """
        passed.append(resource_key(redact_url(url)))
        for capture in self._candidates("GET", url, destination):
            if capture.status not in REDIRECT_STATUSES:
                return capture
            target = self._target(capture)
            is_loop = resource_key(target) in passed or len(passed) > _MAX_REDIRECT_LOOKUPS
            if target and not is_loop and self._get(target, destination, passed):
                return capture
        return None

    def _target(self, redirect: Capture) -> str:
        """The address that a redirect leads to; empty if that cannot be read."""
        try:
            location = self._archive.read(redirect.id).response_headers.get("location")
        except BacktrailError:
            return ""
        return resolve(location, redirect.url) or ""

    def _submit(self, method: str, url: str, body: bytes, destination: str) -> Capture | None:
        """The capture for a POST or the like, preferably one that was sent the same body."""
        digest = digest_of_request(self._archive.key, body)
        digests = {
            digest,
            *(digest_of_request(key, body) for key in read_peer_keys(self._archive.folder)),
        }
        candidates = list(self._candidates(method, url, destination))
        if not candidates:
            return None
        request = (candidates[0].id, digest)
        found = next((each for each in candidates if each.request_digest in digests), None)
        if found is None:
            # The digest is another home's, or the body holds a time. A page tends to repeat its
            # requests in order, so each new body gets the next response that no other has had.
            taken = set(self._paired.copy().values())
            unused = (each for each in candidates if each not in taken)
            found = self._paired.get(request) or next(unused, candidates[0])
        if len(self._paired) < _MAX_CANDIDATES:
            self._paired[request] = found
        return found

    def _candidates(self, method: str, url: str, destination: str) -> Iterator[Capture]:
        """The captures that could answer a request, best first, over HTTP or HTTPS.

        Browsers upgrade to HTTPS unasked, and replay tools mix up schemes.
        """
        url = redact_url(url)
        yield from self._nearest(method, url, destination)
        scheme, _, rest = url.partition(":")
        twin = f"{'https' if scheme == 'http' else 'http'}:{rest}"
        yield from self._nearest(method, twin, destination)

    def _nearest(self, method: str, url: str, destination: str) -> Iterator[Capture]:
        """The usable captures of this exact address, then those with the most similar query."""
        catalog, time = self._archive.catalog, self._visit.time

        def usable(capture: Capture) -> bool:
            answers = capture.method == method and capture.status >= 200 and capture.status != 304
            return answers and self.scope.admits(capture, destination)

        exact = catalog.captures_of(url, time, _MAX_CANDIDATES)
        yield from filter(usable, sorted(exact, key=self._preference))
        similar = {}
        for capture in catalog.captures_at_path(url, time, _MAX_CANDIDATES):
            same_load = self.scope.is_during_load(capture)
            distance = query_distance(url, capture.url, time, same_load=same_load)
            if distance is not None and capture not in exact:
                similar[capture] = (distance, self._preference(capture))
        yield from filter(usable, sorted(similar, key=similar.__getitem__))

    def _preference(self, capture: Capture) -> tuple[bool, bool, bool, bool, float]:
        return (
            capture.truncated or capture.status in (206, 429) or capture.status >= 500,
            self.scope.how_used(capture) < CACHED,
            not self.scope.is_during_load(capture),
            capture.is_visit,  # a script that asks for its page's own address wants the data
            abs((capture.time - self._visit.time).total_seconds()),
        )
