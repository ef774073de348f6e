"""Builds a home of made-up visits in minutes, where recording them would take hours.

The records, their rows and the index are the store's and the search engine's own work, but rows
enter the catalog in bulk, and no page is judged, redacted or parsed. There are no thumbnails or
trails. The vectors are random, and as many as the longest pages have.
"""

import gc
import multiprocessing
from itertools import islice

import numpy as np

from backtrail.page.urls import page_key
from backtrail.search import models
from backtrail.search.documents import prepare
from backtrail.search.engine import SearchEngine
from backtrail.search.meaning import Embedded
from backtrail.search.passages import MAX_PASSAGES
from backtrail.search.vectors import quantise
from backtrail.store import warc
from backtrail.store.entries import Visit
from backtrail.store.record_index import flags_of, row_of
from backtrail.store.sql import from_micros, listed
from backtrail.store.use_index import CACHED, LOADED
from backtrail.store.versions import version_id
from benchmarks import made_up
from benchmarks.measuring import say
from tests.support.service import opened

_BATCH = 500
_SHOW = "INSERT INTO shown SELECT ?, number FROM versions WHERE version = ?"
_USE = "INSERT INTO uses SELECT ?, value, ? FROM json_each(?)"


def build(home, topics, visits):
    batches = multiprocessing.Queue(maxsize=4)
    multiprocessing.Process(target=_make_up, args=(topics, visits, batches), daemon=True).start()
    with opened(home) as core:
        core.archive.database.execute("PRAGMA cache_size = -2000000")
        for done in range(0, visits, _BATCH * 10):
            with core.archive.transaction():
                for _ in range(done, min(done + _BATCH * 10, visits), _BATCH):
                    for visit in batches.get():
                        _add(core.archive, core.get(SearchEngine), *visit)
            say(f"built {min(done + _BATCH * 10, visits)} of {visits} visits")
        core.get(SearchEngine).commit()
        core.get(SearchEngine).compact()
        _embed(core.get(SearchEngine))


def _make_up(topics, visits, batches):
    """All that needs no store, in a process of its own."""
    gc.disable()
    browser, serials, seen = made_up.Browser(topics), {}, {}
    history = enumerate(made_up.history(visits))
    while batch := list(islice(history, _BATCH)):
        made = []
        for number, page in batch:
            records, cached, rendition = browser.visit(number, page)
            rows = [row_of(record) for record in records]
            for record, row in zip(records, rows, strict=True):
                serials[record.id] = row["serial"] = len(serials) + 1
                row |= flags_of(record, row, None)
            if rendition:
                version = version_id(page_key(page.url), "", *rendition.texts)
                seen[page] = version, {key: rows[0][key] for key in ("original", "digest", "size")}
            version, payload = seen[page]
            rows[0] |= payload
            loaded = [row["serial"] for row in rows[1:] if not row["kind"]]
            uses = [(LOADED, listed(loaded)), (CACHED, listed(serials[each] for each in cached))]
            text = version, rendition, rendition and prepare(page.url, rendition)
            made.append((rows, list(map(warc.encode, records)), uses, *text))
        batches.put(made)


def _add(archive, engine, rows, members, uses, version, rendition, document):
    database, own = archive.database, rows[0]
    name, offset, _ = archive.files.append(b"".join(members))
    for row, member in zip(rows, members, strict=True):
        row |= {"file": name, "offset": offset, "length": len(member)}
        offset += len(member)
    sql = f"INSERT INTO captures ({', '.join(own)}) VALUES ({', '.join('?' * len(own))})"
    database.execute_many(sql, [list(row.values()) for row in rows])
    archive.records.set_file_size(name, offset)
    database.execute_many(_USE, [(own["serial"], *each) for each in uses])
    page = page_key(own["url"])
    database.execute(
        "INSERT INTO visits VALUES (?, ?, ?, ?)", [own["id"], page, own["time"], own["host"]]
    )
    if rendition:
        archive.versions.record(own["id"], version, rendition)
    else:
        database.execute(_SHOW, [own["id"], version])
    visit = Visit(own["id"], own["url"], page, from_micros(own["time"]), own["source"])
    engine.put(visit, version, document)


def _embed(engine):
    chance, shape = np.random.default_rng(0), (MAX_PASSAGES, models.DIMENSIONS)
    while batch := engine.unembedded(5000):
        engine.store_vectors(
            Embedded(each.version, each.model, quantise(chance.random(shape, np.float32) - 0.5))
            for each in batch
        )
