"""Reads an import's items in a thread, and has workers prepare them, ahead of their turn."""

from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import cycle, islice

from backtrail.capture.importers.items import Item, Items
from backtrail.ingest.intake import Intake
from backtrail.ingest.preparation import Prepared
from backtrail.ingest.worker import Worker
from backtrail.store.exchange import Exchange, Source

Chunk = list[tuple[Item, Prepared | None]]

_CHUNK_ITEMS, _CHUNK_BYTES = 500, 4 * 2**20
_MAX_WORKERS = 4  # these prepare more than one thread can write


def read_ahead(
    read: Callable[[], Items], intake: Intake, workers: Sequence[Worker]
) -> Generator[Chunk, None, None]:
    """The items in their order, a chunk at a time. Close it to stop early."""
    chunks, workers = _chunks(read), workers[:_MAX_WORKERS]
    # One thread opens, reads and closes the files, as SQLite demands.
    with ThreadPoolExecutor(1, "reading") as reading, ThreadPoolExecutor(len(workers)) as preparing:
        futures = (
            preparing.submit(_prepared, reading.submit(next, chunks, ([], False)), intake, worker)
            for worker in cycle(workers)
        )
        ahead = deque(islice(futures, len(workers) + 1))
        try:
            while chunk := ahead.popleft().result():
                ahead.append(next(futures))
                yield chunk
        finally:
            reading.submit(chunks.close)


def _chunks(read: Callable[[], Items]) -> Generator[tuple[list[Item], bool], None, None]:
    """Each with whether it is full. The rest of a file is not worth starting a worker for."""
    chunk: list[Item] = []
    size = 0
    try:
        for item in read():
            chunk.append(item)
            size += len(item.body) if isinstance(item, Exchange) else 0
            if len(chunk) == _CHUNK_ITEMS or size >= _CHUNK_BYTES:
                yield chunk, True
                chunk, size = [], 0
    except Exception:  # whatever ends the reading, what was read before is good
        if chunk:
            yield chunk, False
        raise
    yield chunk, False


def _prepared(reading: Future[tuple[list[Item], bool]], intake: Intake, worker: Worker) -> Chunk:
    items, is_full = reading.result()
    # Sending a line of history would cost more than it saves.
    sent = {
        index: item
        for index, item in enumerate(items)
        if is_full and isinstance(item, Exchange) and item.source is not Source.HISTORY
    }
    results = intake.prepare(worker, list(sent.values())) if sent else ()
    prepared = dict(zip(sent, results, strict=True))
    return [(item, prepared.get(index)) for index, item in enumerate(items)]
