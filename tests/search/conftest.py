import hashlib
from datetime import UTC, datetime

import pytest

from backtrail.page.model import Block, Rendition
from backtrail.page.urls import page_key
from backtrail.search.documents import prepare
from backtrail.search.engine import SearchEngine
from backtrail.search.opensearch.location import IndexLocation
from backtrail.search.searching import Request
from backtrail.store.config import Cluster
from backtrail.store.derived import DerivedStore
from backtrail.store.entries import Visit
from backtrail.store.exchange import Source
from backtrail.store.renditions import Renditions
from backtrail.store.schema import CATALOG
from tests.support import opensearch
from tests.support.service import eventually


class Library:
    """A real engine, fed the way the service feeds it."""

    def __init__(self, folder, cluster):
        self.home, self.cluster = folder, cluster
        self.folder = folder / "search"
        self._database = DerivedStore(folder / "renditions.sqlite", CATALOG)
        self.renditions = Renditions(self._database)
        self._open()

    def add(
        self,
        url,
        *blocks,
        title="",
        at="2026-03-01",
        version=None,
        commit=True,
        source=Source.BROWSED,
        media_type="text/html",
        **details,
    ):
        url = url if "://" in url else f"https://{url}"
        blocks = tuple(Block(block) if isinstance(block, str) else block for block in blocks)
        rendition = Rendition(title, blocks, **details)
        version = version or _digest(page_key(url), rendition)
        time = datetime.fromisoformat(at).replace(tzinfo=UTC)
        visit = Visit(_digest(url, at), url, page_key(url), time, source, media_type)
        self.renditions.put_all({version: rendition})
        self.engine.put(visit, version, prepare(url, rendition))
        if commit:
            self.engine.commit()
        return visit

    def search(self, query, **options):
        return self.engine.search(query, Request(**options))

    def find(self, query, **options):
        results = self.search(query, **options).results
        return [result.url.removeprefix("https://") for result in results]

    def first(self, query, **options):
        return self.search(query, **options).results[0]

    def erase(self, visit_ids, pages):
        self.engine.erase(visit_ids, pages)
        if self.engine.count_erasing():
            eventually(self.engine.finish_erasing, seconds=120)

    def reopen(self):
        self.engine.close()
        self._open()

    def close(self):
        self.engine.close()
        self._database.close()

    def _open(self):
        self.location = IndexLocation(self.home / "opensearch", self.cluster)
        self.engine = SearchEngine(self.folder, self.renditions, self.location)


def _digest(*parts):
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


@pytest.fixture(params=["tantivy", pytest.param("opensearch", marks=pytest.mark.opensearch)])
def backend(request):
    """Every test with a library is a part of the contract that both back ends keep."""
    return request.param


@pytest.fixture
def new_library(tmp_path_factory, backend):
    usual = Cluster((opensearch.running()[0],)) if backend == "opensearch" else None
    libraries = []

    def new_library(cluster=usual):
        libraries.append(Library(tmp_path_factory.mktemp("library"), cluster))
        return libraries[-1]

    yield new_library
    for library in libraries:
        library.close()
        for alias in opensearch.aliases(library.home) if usual else ():
            opensearch.ask("DELETE", f"/{alias}-words")


@pytest.fixture
def library(new_library):
    return new_library()
