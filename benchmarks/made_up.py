"""Years of browsing, made up, as the extension records it: short pages in the words of `web`.

A visit uses 50 resources. Two are its own; the others belong to its site or to every site, and
come from the browser's cache after their first use. A third of the visits return to a page.
"""

import random
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from hashlib import shake_128

from backtrail.page.dom import parse_dom
from backtrail.store.archive import identified
from backtrail.store.bodies import decoded_text
from backtrail.store.exchange import Event, Exchange, Headers, make_id
from backtrail.store.use_index import CACHED_EVENT, encode_cached
from benchmarks.measuring import exchanges

START, INTERVAL = datetime(2016, 1, 1, tzinfo=UTC), timedelta(minutes=17)  # 300,000 in ten years
START_PAGE, START_PAGE_VISITS = "https://www.site1.org/start.html", 2000

_SITES, _LIBRARIES = 2000, 200
_OWN_FILES, _SITE_FILES, _LIBRARIES_USED = 2, 28, 20
_RELEASE = 500  # of a site's visits, after which its scripts have new names
_RETURNS, _EDITED, _SAME_SITE = 0.33, 0.2, 0.5
_PARAGRAPHS, _RUNS, _RUN_LENGTH = 4, 8, 6
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_KINDS = [("js", "script", "text/javascript"), *[("png", "image", "image/png")] * 2]


@dataclass(frozen=True)
class Page:
    url: str
    edition: int = 0

    @property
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


class Browser:
    """Turns visits into records, and remembers what it has loaded."""

    def __init__(self, topics):
        self._topics = topics
        self._cache = {}  # the id of the capture of each address
        self._site_visits = {}
        self._last = None
        self._html = lru_cache(maxsize=5000)(self._write_html)

    def visit(self, number, page):
        """The page's own record, then what it loaded, then the list of what was cached."""
        time, visit = START + number * INTERVAL, make_id("made up", number)
        is_followed = self._last and self._last.site == page.site and self._last.url != page.url
        referrer, self._last = self._last.url if is_followed else "", page
        head = _head("document", "text/html; charset=utf-8", referrer)
        records = [Exchange(page.url, time, body=self._html(page), **head, **_own(visit))]
        cached = []
        for url, (_, destination, media_type) in self._files(page):
            if url in self._cache:
                cached.append(self._cache[url])
                continue
            head, body = (
                _head(destination, media_type, page.url),
                shake_128(url.encode()).digest(200),
            )
            records.append(identified(Exchange(url, time, body=body, visit=visit, **head)))
            self._cache[url] = records[-1].id
        if cached:
            head = {"response_headers": Headers([("Content-Type", "application/json")])}
            event, body = Event(CACHED_EVENT, about=visit), encode_cached(cached)
            records.append(Exchange(page.url, time, body=body, event=event, visit=visit, **head))
        return [identified(each) for each in records]

    def _files(self, page):
        count = self._site_visits[page.site] = self._site_visits.get(page.site, 0) + 1
        stem = page.url.removesuffix(".html")
        own = [(f"{stem}-{n}.png", _KINDS[1]) for n in range(_OWN_FILES)]
        return own + _shared_files(page.site, count // _RELEASE)

    def _write_html(self, page):
        """An edition differs in its last paragraph."""
        chance = random.Random(page.url)
        topic = chance.choice(self._topics)

        def run():
            words = topic if chance.random() < 0.7 else chance.choice(self._topics)
            start = chance.randrange(len(words) - _RUN_LENGTH)
            return " ".join(words[start : start + _RUN_LENGTH])

        def paragraph():
            name = "".join(chance.choices(_SYLLABLES, k=4))  # keeps the vocabulary growing
            return f"<p>{' '.join(run() for _ in range(_RUNS))} {name}</p>"

        html = f"<!doctype html><html lang=en><title>{run()}</title>"
        html += "<nav><a href=/>Home</a> <a href=/about>About</a></nav>"
        html += "".join(paragraph() for _ in range(_PARAGRAPHS - 1))
        chance.seed(f"{page.url} {page.edition}")
        return (html + paragraph()).encode()


@lru_cache(maxsize=_SITES)
def _shared_files(site, release):
    libraries = random.Random(site).sample(range(_LIBRARIES), _LIBRARIES_USED)
    files = [(f"https://cdn.example.net/library{n}.js", _KINDS[0]) for n in libraries]
    for n in range(_SITE_FILES):
        kind = _KINDS[n % len(_KINDS)]
        files.append((f"{site}/static/{n}.{release * (kind[0] == 'js')}.{kind[0]}", kind))
    return files


def _own(visit):
    return {"visit": visit, "is_visit": True}


def _head(destination, media_type, referrer):
    request = [("Sec-Fetch-Dest", destination), *([("Referer", referrer)] if referrer else [])]
    response = [("Content-Type", media_type)]
    return {"request_headers": Headers(request), "response_headers": Headers(response)}
