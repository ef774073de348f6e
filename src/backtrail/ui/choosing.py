"""Reads what someone typed to choose part of the archive."""

import re

from backtrail.errors import UsageError
from backtrail.page.urls import host_of, typed_url, without_www
from backtrail.store.selection import Selection, port_of
from backtrail.ui.times import parse_time


def typed_selection(
    url: str | None = None,
    site: str | None = None,
    query: str | None = None,
    since: str | None = None,
    until: str | None = None,
) -> Selection:
    """A part that is given but blank is refused: ignoring it would choose more than was meant."""
    if query is not None and not any(map(str.isalnum, query)):
        raise UsageError("The query has no words.")
    selection = Selection(
        url=None if url is None else typed_url(url),
        site=None if site is None else typed_site(site),
        port=None if site is None else _typed_port(site),
        query=query,
        since=None if since is None else parse_time(since),
        until=None if until is None else parse_time(until, end=True),
    )
    if selection.since and selection.until and selection.since > selection.until:
        raise UsageError("The period ends before it begins.")
    return selection


def typed_site(text: str) -> str:
    return without_www(host_of(_front_page(text)))


def _typed_port(site: str) -> int | None:
    """Read from the text, since an address drops its scheme's usual port."""
    return port_of(_front_page(site)) if re.search(r":\d+[/.\\\s]*$", site) else None


def _front_page(text: str) -> str:
    url = typed_url(text.strip().removeprefix("*."))
    if not url.endswith("/") or url.count("/") > 3:
        raise UsageError(f"{text!r} names a page, not a site. The site is {host_of(url)}.")
    return url
