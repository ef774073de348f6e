"""Writing in bulk: split over several writers, and tried again item by item."""

import json
import random
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from time import sleep
from typing import Any

from backtrail.search.backend import Entry
from backtrail.search.opensearch.connection import BusyError, Connection
from backtrail.search.opensearch.schema import document

PAUSES = (0.25, 0.5, 1, 2, 4)  # seconds; after these the cluster counts as down
REQUEST_BYTES = 2**20
# With these versions, an addition that timed out and arrives late cannot undo its deletion.
_ADDED, _DELETED = 1, 2
_DELETED_ALREADY = 409


def write(
    connection: Connection, alias: str, added: Sequence[Entry], deleted: Collection[int]
) -> int:
    """Add and delete entries. Returns how many the cluster rejected for good."""
    items = [_lines("index", entry.id, _ADDED, document(entry)) for entry in added]
    items += [_lines("delete", number, _DELETED) for number in deleted]
    # Were the index gone, a write to its own name would make a new one that cannot be searched.
    path = f"/{alias}/_bulk?require_alias=true&timeout=20s"
    with ThreadPoolExecutor(connection.cluster.writers, "opensearch") as writers:
        return sum(writers.map(lambda batch: _deliver(connection, path, batch), _batches(items)))


def _lines(action: str, number: int, version: int, *source: dict[str, Any]) -> bytes:
    head = {action: {"_id": number, "version": version, "version_type": "external_gte"}}
    return "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in (head, *source)).encode()


def _batches(items: list[bytes]) -> Iterator[list[bytes]]:
    start = size = 0
    for end, item in enumerate(items, 1):
        size += len(item)
        if size >= REQUEST_BYTES or end == len(items):
            yield items[start:end]
            start, size = end, 0


def _deliver(connection: Connection, path: str, items: list[bytes]) -> int:
    refused, pauses = 0, iter(PAUSES)
    while True:
        try:
            results = connection.request("POST", path, b"".join(items), seconds=60)["items"]
        except BusyError as error:
            busy = dict.fromkeys(items, error)
        else:
            busy = {}
            for item, result in zip(items, results, strict=True):
                [(action, outcome)] = result.items()
                if "error" not in outcome or outcome["status"] == _DELETED_ALREADY:
                    continue
                failure = connection.refusal(outcome["status"], outcome["error"])
                if isinstance(failure, BusyError):
                    busy[item] = failure
                elif action == "index" and outcome["status"] == 400:
                    refused += 1
                else:
                    raise failure
        if not busy:
            return refused
        items = list(busy)
        if (pause := next(pauses, None)) is None:
            raise busy[items[0]]
        sleep(pause * random.uniform(0.5, 1))
