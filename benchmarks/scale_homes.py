"""Builds a home of made-up visits through the store and the indexer, all in one process.

Left out, since they would take hours: the rules and redaction, thumbnails, trails and the look for
spam. The vectors are random, but as many as the longest pages have.
"""

from itertools import islice

import numpy as np

from backtrail.page.parse import parse_page
from backtrail.search import models
from backtrail.search.documents import prepare
from backtrail.search.engine import SearchEngine
from backtrail.search.meaning import Embedded
from backtrail.search.passages import MAX_PASSAGES
from backtrail.search.vectors import quantise
from backtrail.store.versions import version_id
from benchmarks import made_up
from benchmarks.measuring import say
from tests.support.service import opened

_BATCH = 2000
_SHOW = "INSERT INTO shown SELECT ?, number FROM versions WHERE version = ?"


def build(home, data, visits):
    browser = made_up.Browser(made_up.topics_in(data / "web.warc.gz"))
    numbered = enumerate(made_up.history(visits))
    with opened(home) as core:
        core.archive.database.execute("PRAGMA cache_size = -2000000")
        versions = {}
        while batch := list(islice(numbered, _BATCH)):
            _add(core, [(page, browser.visit(number, page)) for number, page in batch], versions)
            if (done := batch[-1][0] + 1) % (10 * _BATCH) == 0:
                say(f"built {done} of {visits} visits")
        core.get(SearchEngine).compact()
        _embed(core.get(SearchEngine))


def _add(core, visits, versions):
    archive, engine = core.archive, core.get(SearchEngine)
    with archive.write_lock, archive.transaction():
        for page, records in visits:
            for record in records:
                archive.store(record)
            visit, document = archive.catalog.visit(records[0].id), None
            if page in versions:
                archive.database.execute(_SHOW, [visit.id, versions[page]])
            else:
                rendition = parse_page(page.url, "text/html; charset=utf-8", records[0].body)
                versions[page] = version_id(visit.page, rendition.description, *rendition.texts)
                document = prepare(page.url, rendition)
                archive.versions.record(visit.id, versions[page], rendition)
            engine.put(visit, versions[page], document)
        archive.tasks.finish("words", [records[0].id for _, records in visits])
        # The browser has said what each visit used, and no address holds a word to look for.
        archive.database.execute("DELETE FROM unlinked")
    engine.commit()


def _embed(engine):
    chance, shape = np.random.default_rng(0), (MAX_PASSAGES, models.DIMENSIONS)
    while batch := engine.unembedded(5000):
        engine.store_vectors(
            Embedded(each.version, each.model, quantise(chance.random(shape, np.float32) - 0.5))
            for each in batch
        )
