"""Works out the bodies of POST requests, by which other tools choose among their answers.

The archive keeps only a keyed digest of each, since a body may hold a password. So the page is run
again, offline, and a body that it sends is the recorded one if it has that digest.
"""

import logging
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from backtrail.errors import BacktrailError
from backtrail.replay.chromium import NoChromiumError
from backtrail.store.archive import Archive
from backtrail.store.digests import digest_of_request
from backtrail.store.entries import Capture

MAX_PAGES = 50  # each takes a second or more

log = logging.getLogger(__name__)


def recover_request_bodies(archive: Archive, captures: Sequence[Capture]) -> dict[str, bytes]:
    """The bodies that could be recovered, by digest. `captures` are in order of time."""
    visits = archive.catalog.visits(_visits_with_ambiguous_posts(captures)[-MAX_PAGES:])
    if not visits:
        return {}
    from backtrail.replay.renderer import Renderer  # slow to import, and seldom wanted

    bodies: dict[str, bytes] = {}
    try:
        with Renderer(archive) as renderer:
            for visit in visits:
                with suppress(BacktrailError):
                    sent = renderer.request_bodies(visit)
                    bodies |= {digest_of_request(archive.key, body): body for body in sent}
    except NoChromiumError as error:
        log.warning("Other tools may mix up the answers to POST requests. %s", error)
    return bodies


def _visits_with_ambiguous_posts(captures: Sequence[Capture]) -> list[str]:
    """The visits that posted to an address for which several answers are recorded."""
    answers = defaultdict(set)
    for capture in captures:
        if capture.request_digest and capture.status == 200:
            answers[capture.url].add(capture.digest)
    found: dict[str, None] = {}
    latest: dict[str, str] = {}
    for capture in captures:
        if capture.is_visit:
            latest[""] = latest[capture.url] = capture.id
        elif capture.request_digest and len(answers[capture.url]) > 1 and latest:
            found[latest.get(capture.referrer, latest[""])] = None
    return list(found)
