import hashlib
from datetime import UTC, datetime

import pytest

from backtrail.archive.database import Database
from backtrail.archive.entries import Visit
from backtrail.archive.exchange import Source
from backtrail.archive.renditions import Renditions
from backtrail.page.model import Block, Rendition
from backtrail.page.urls import page_key
from backtrail.search.documents import prepare
from backtrail.search.engine import SearchEngine


class Library:
    """A real engine, fed the way the service feeds it."""

    def __init__(self, folder):
        self.folder = folder / "search"
        self._database = Database(folder / "renditions.sqlite", 1)
        self.renditions = Renditions(self._database)
        self.engine = SearchEngine(self.folder, self.renditions)

    def add(
        self,
        url,
        *blocks,
        title="",
        at="2026-03-01",
        version=None,
        commit=True,
        source=Source.BROWSED,
        **details,
    ):
        url = url if "://" in url else f"https://{url}"
        blocks = tuple(Block(block) if isinstance(block, str) else block for block in blocks)
        rendition = Rendition(title, blocks, **details)
        version = version or _digest(page_key(url), rendition)
        time = datetime.fromisoformat(at).replace(tzinfo=UTC)
        visit = Visit(_digest(url, at), url, page_key(url), time, source)
        self.renditions.put(version, rendition)
        self.engine.put(visit, version, prepare(url, rendition))
        if commit:
            self.engine.commit()
        return visit

    def find(self, query, **options):
        results = self.engine.search(query, **options).results
        return [result.url.removeprefix("https://") for result in results]

    def first(self, query, **options):
        return self.engine.search(query, **options).results[0]

    def reopen(self):
        self.engine.close()
        self.engine = SearchEngine(self.folder, self.renditions)

    def close(self):
        self.engine.close()
        self._database.close()


def _digest(*parts):
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


@pytest.fixture
def new_library(tmp_path_factory):
    libraries = []

    def new_library():
        libraries.append(Library(tmp_path_factory.mktemp("library")))
        return libraries[-1]

    yield new_library
    for library in libraries:
        library.close()


@pytest.fixture
def library(new_library):
    return new_library()
