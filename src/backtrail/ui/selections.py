"""Reads what someone typed to choose part of the archive."""

import re

from backtrail.errors import UsageError, about_field
from backtrail.page.urls import host_of, typed_url, without_www
from backtrail.store.selection import Selection, port_of
from backtrail.ui.times import parse_period


def typed_selection(
    url: str | None = None,
    site: str | None = None,
    query: str | None = None,
    since: str | None = None,
    until: str | None = None,
) -> Selection:
    """Parse typed selectors. A blank one is refused, since ignoring it would choose too much."""
    with about_field("query"):
        if query is not None and not any(map(str.isalnum, query)):
            raise UsageError("The query has no words.")
    with about_field("url"):
        page = None if url is None else typed_url(url)
    with about_field("site"):
        host, port = (None, None) if site is None else (typed_site(site), _typed_port(site))
    start, end = parse_period(since, until)
    with about_field("to"):
        if start and end and start > end:
            raise UsageError("The period ends before it begins.")
    return Selection(url=page, site=host, port=port, query=query, since=start, until=end)


def typed_site(text: str) -> str:
    return without_www(host_of(_front_page(text)))


def _typed_port(site: str) -> int | None:
    """The port in the typed text, even if it is the scheme's usual one."""
    return port_of(_front_page(site)) if re.search(r":\d+[/.\\\s]*$", site) else None


def _front_page(text: str) -> str:
    url = typed_url(text.strip().removeprefix("*."))
    if not url.endswith("/") or url.count("/") > 3:
        raise UsageError(f"{text!r} names a page, not a site. The site is {host_of(url)}.")
    return url
