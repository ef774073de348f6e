"""Years of browsing, made up, as the extension records it: short pages in the words of `web`.

A visit uses 50 resources. Two are its own; the others belong to its site or to every site, and
come from the browser's cache after their first use. A third of the visits return to a page.
"""

import random
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property, lru_cache
from hashlib import shake_128
from html import escape
from typing import NamedTuple

from backtrail.page.dom import parse_dom
from backtrail.page.model import Block, Rendition
from backtrail.store.bodies import decoded_text
from backtrail.store.exchange import Event, Exchange, Headers, Reference, make_id
from backtrail.store.use_index import CACHED_EVENT, encode_cached
from backtrail.store.warc import record_id
from benchmarks.measuring import exchanges

START, INTERVAL = datetime(2016, 1, 1, tzinfo=UTC), timedelta(minutes=17)  # 300,000 in ten years
START_PAGE, START_PAGE_VISITS = "https://www.site1.org/start.html", 2000

_SITES, _LIBRARIES = 2000, 200
_OWN_FILES, _SITE_FILES, _LIBRARIES_USED = 2, 28, 20
_RELEASE = 500  # of a site's visits, after which its scripts have new names
_RETURNS, _EDITED, _SAME_SITE = 0.33, 0.2, 0.5
_PARAGRAPHS, _RUNS, _RUN_LENGTH = 4, 8, 6
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_JSON = Headers([("Content-Type", "application/json")])
_KINDS = [("js", "script", "text/javascript"), *[("png", "image", "image/png")] * 2]


@dataclass(frozen=True)
class Page:
    url: str
    edition: int = 0

    @cached_property
    def site(self):
        return "/".join(self.url.split("/")[:3])


def topics_in(path):
    """The words of each page's paragraphs."""
    topics = []
    for exchange in exchanges(path):
        html = decoded_text(exchange)
        text = " ".join(node.text() for node in parse_dom(html).css("p"))
        if len(words := text.replace("<", " ").split()) > 100:
            topics.append(words)
    return topics


def history(visits):
    """The page of each visit. A few sites get most visits, and recent pages most returns."""
    chance, pages, site = random.Random(0), [], 1
    at_start_page = set(chance.sample(range(visits), min(START_PAGE_VISITS, visits // 10)))
    for number in range(visits):
        if number in at_start_page:
            yield Page(START_PAGE, edition=number * 50 // visits)
            continue
        if pages and chance.random() < _RETURNS:
            page = pages[-int(len(pages) ** chance.random())]
            page = Page(page.url, number) if chance.random() < _EDITED else page
        else:
            site = site if chance.random() < _SAME_SITE else int(_SITES ** chance.random())
            page = Page(f"https://www.site{site}.org/articles/{number}.html")
        pages.append(page)
        yield page


class Recorded(NamedTuple):
    records: list[Exchange]  # the page's own, those of what it loaded, and the list of the rest
    cached: list[str]  # the ids in that list
    rendition: Rendition | None  # unless an earlier visit saw the same


class Browser:
    """Turns visits into records as they are stored, and remembers what it has loaded."""

    def __init__(self, topics):
        self._topics = topics
        self._cache = {}  # the id of the capture of each address
        self._originals = {}  # by page
        self._site_visits = Counter()
        self._last = Page("")

    def visit(self, number, page):
        time, visit = START + number * INTERVAL, make_id("made up", number)
        is_followed = self._last.site == page.site and self._last.url != page.url
        referrer, self._last = self._last.url if is_followed else "", page
        own = _head("document", "text/html; charset=utf-8", referrer) | {"is_visit": True}
        if original := self._originals.get(page):
            rendition, own["revisit_of"] = None, original
        else:
            rendition = self._rendition(page)
            own["body"] = _html(rendition)
        records, cached = [Exchange(page.url, time, id=visit, visit=visit, **own)], []
        if not original:
            digest = records[0].body_digest
            self._originals[page] = Reference(digest, record_id(visit), page.url, time)
        for url, (_, destination, media_type) in self._files(page):
            if url in self._cache:
                cached.append(self._cache[url])
                continue
            head, body = _head(destination, media_type, page.url), shake_128(url.encode())
            key = self._cache[url] = make_id(url)
            records.append(Exchange(url, time, body=body.digest(200), id=key, visit=visit, **head))
        if cached:
            event = {"event": Event(CACHED_EVENT, about=visit), "response_headers": _JSON}
            body, key = encode_cached(cached), make_id(visit)
            records.append(Exchange(page.url, time, body=body, id=key, visit=visit, **event))
        return Recorded(records, cached, rendition)

    def _files(self, page):
        self._site_visits[page.site] += 1
        stem = page.url.removesuffix(".html")
        own = [(f"{stem}-{n}.png", _KINDS[1]) for n in range(_OWN_FILES)]
        return own + _shared_files(page.site, self._site_visits[page.site] // _RELEASE)

    def _rendition(self, page):
        """An edition differs in its last paragraph."""
        chance = random.Random(page.url)
        topic = chance.choice(self._topics)

        def run():
            words = topic if chance.random() < 0.7 else chance.choice(self._topics)
            start = chance.randrange(len(words) - _RUN_LENGTH)
            return " ".join(words[start : start + _RUN_LENGTH])

        def paragraph():
            name = "".join(chance.choices(_SYLLABLES, k=4))  # keeps the vocabulary growing
            return Block(f"{' '.join(run() for _ in range(_RUNS))} {name}")

        title, blocks = run(), [paragraph() for _ in range(_PARAGRAPHS - 1)]
        chance.seed(f"{page.url} {page.edition}")
        return Rendition(title, (*blocks, paragraph()), language="en")


def _html(rendition):
    paragraphs = "".join(f"<p>{escape(block.text)}</p>" for block in rendition.blocks)
    title = f"<title>{escape(rendition.title)}</title>"
    return f"<!doctype html><html lang=en>{title}{paragraphs}".encode()


@lru_cache(maxsize=_SITES)
def _shared_files(site, release):
    libraries = random.Random(site).sample(range(_LIBRARIES), _LIBRARIES_USED)
    files = [(f"https://cdn.example.net/library{n}.js", _KINDS[0]) for n in libraries]
    for n in range(_SITE_FILES):
        kind = _KINDS[n % len(_KINDS)]
        files.append((f"{site}/static/{n}.{release * (kind[0] == 'js')}.{kind[0]}", kind))
    return files


def _head(destination, media_type, referrer):
    request = [("Sec-Fetch-Dest", destination), *([("Referer", referrer)] if referrer else [])]
    response = [("Content-Type", media_type)]
    return {"request_headers": Headers(request), "response_headers": Headers(response)}
