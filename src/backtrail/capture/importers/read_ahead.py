"""Reads an import's items in a thread, and has workers prepare them, ahead of their turn."""

from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import cycle, groupby, islice

from backtrail.capture.importers.items import Item, Starred
from backtrail.capture.importers.reading import Reader
from backtrail.ingest.intake import Batch, Intake
from backtrail.ingest.preparation import Prepared
from backtrail.ingest.worker import Worker
from backtrail.store.exchange import Exchange, Source

_CHUNK_ITEMS, _CHUNK_BYTES = 500, 4 * 2**20
_MAX_WORKERS = 4  # these prepare more than one thread can write


@dataclass(slots=True)
class ReadItem:
    item: Item
    done: float  # the reader's progress when it came to this
    prepared: Prepared | None = None

    @property
    def fits_batch(self) -> bool:
        """Whether the item can join a batch. A star cannot: its visit must be stored first."""
        item = self.item
        return Batch.accepts(item) if isinstance(item, Exchange) else not isinstance(item, Starred)


_Chunk = tuple[list[ReadItem], bool]  # and whether it is full


def read_ahead(
    reader: Reader, intake: Intake, workers: Sequence[Worker]
) -> Generator[list[ReadItem], None, None]:
    """The items in order: together where they fit a batch, else singly. Close it to stop early."""
    chunks, workers = _chunks(reader), workers[:_MAX_WORKERS]
    # One thread opens, reads and closes the files, as SQLite demands.
    with ThreadPoolExecutor(1, "reading") as reading, ThreadPoolExecutor(len(workers)) as preparing:
        futures = (
            preparing.submit(_prepared, reading.submit(next, chunks, ([], False)), intake, worker)
            for worker in cycle(workers)
        )
        ahead = deque(islice(futures, len(workers) + 1))
        try:
            while items := ahead.popleft().result():
                ahead.append(next(futures))
                yield from _batches(items)
        finally:
            reading.submit(chunks.close)


def _chunks(reader: Reader) -> Generator[_Chunk, None, None]:
    items: list[ReadItem] = []
    size = 0
    try:
        for item in reader.items():
            items.append(ReadItem(item, reader.done))
            size += len(item.body) if isinstance(item, Exchange) else 0
            if len(items) == _CHUNK_ITEMS or size >= _CHUNK_BYTES:
                yield items, True
                items, size = [], 0
    except Exception:  # whatever ends the reading, what was read before is good
        if items:
            yield items, False
        raise
    yield items, False


def _prepared(reading: Future[_Chunk], intake: Intake, worker: Worker) -> list[ReadItem]:
    items, is_full = reading.result()
    # For a small import or a line of history, a worker would cost more than it saves.
    sent = [
        (each, each.item)
        for each in items
        if is_full and isinstance(each.item, Exchange) and each.item.source is not Source.HISTORY
    ]
    results = intake.prepare(worker, [exchange for _, exchange in sent]) if sent else ()
    for (each, _), prepared in zip(sent, results, strict=True):
        each.prepared = prepared
    return items


def _batches(items: list[ReadItem]) -> Iterator[list[ReadItem]]:
    for fits_batch, group in groupby(items, lambda each: each.fits_batch):
        together = list(group)
        yield from [together] if fits_batch else ([each] for each in together)
