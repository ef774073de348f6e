"""An Atom feed for each bookmark. Its address opens that feed and nothing else."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from uuid import NAMESPACE_URL, uuid5

from fastapi import APIRouter, Response

from backtrail.bookmarks.interface import Bookmark, Part
from backtrail.bookmarks.service import Bookmarks
from backtrail.page.urls import host_of, page_key
from backtrail.ui.frame import Frame, own_origin

_VERSIONS = 8  # of each page, so that a reader that looks seldom misses little
_MIN_ITEMS = 3
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_PICTURE = re.compile(r"""<img\b(?:[^>"]|"[^"]*")*>""")

router = APIRouter()


@dataclass(frozen=True, slots=True)
class _Item:
    key: str
    title: str
    url: str
    site: str
    time: datetime
    html: str = ""

    @property
    def id(self) -> str:
        return uuid5(NAMESPACE_URL, self.key).urn


@router.api_route("/feeds/{secret}.atom", methods=["GET", "HEAD"])
def feed(frame: Frame, secret: str) -> Response:
    bookmarks = frame.get(Bookmarks)
    bookmark = bookmarks.with_feed(secret)
    items: dict[str, _Item] = {}
    for site in bookmark.sites:
        for part in bookmarks.digests().latest_changes(bookmark, site, _VERSIONS):
            for item in _items(bookmark, part):
                items.setdefault(item.key, item)
    text = frame.templates.get_template("bookmarks/feed.xml").render(
        name=bookmark.name,
        id=uuid5(NAMESPACE_URL, bookmark.feed_secret).urn,
        own_url=own_origin(frame.request) + bookmark.feed_path,
        updated=max((item.time for item in items.values()), default=datetime.now(UTC)),
        items=sorted(items.values(), key=lambda item: item.time, reverse=True),
    )
    return Response(_NOT_XML.sub("", text), media_type="application/atom+xml; charset=utf-8")


def _items(bookmark: Bookmark, part: Part) -> Iterator[_Item]:
    """A part's feed entries: one for each link if it is a list, or else one for its text."""
    visit, site = part.visit, host_of(part.visit.url)
    if len(part.links) >= _MIN_ITEMS:
        for url, text in part.links.items():
            yield _Item(f"{bookmark.id} {page_key(url)}", text, url, site, visit.time)
    else:
        # Pictures are left out: a reader would load them from the live site.
        key, html = f"{bookmark.id} {visit.page} {part.text}", _PICTURE.sub("", part.html)
        title = " ".join(part.text.split()) or bookmark.name
        yield _Item(key, title, visit.url, site, visit.time, html)
