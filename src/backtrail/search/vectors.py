"""Passage vectors on disk, in files small enough to scrub, with their signs in memory."""

from collections.abc import Collection, Iterable
from pathlib import Path

import numpy as np

from backtrail.search.model import DIMENSIONS
from backtrail.store.database import Database
from backtrail.store.derived import DerivedSchema, open_derived
from backtrail.store.sql import IN_LIST, listed

_FORMAT = 1
_PART_SIZE = 8000
_SIGN_WORDS = DIMENSIONS // 64
_SCHEMA = """
CREATE TABLE vectors (
    number INTEGER PRIMARY KEY, page INTEGER NOT NULL, signs BLOB NOT NULL, bytes BLOB NOT NULL
);
CREATE INDEX vectors_by_page ON vectors (page);
"""


def quantise(vectors: np.ndarray) -> bytes:
    """One byte a dimension. Only a vector's direction is kept."""
    scaled = vectors * 127 / np.abs(vectors).max(axis=1, keepdims=True)
    return bytes(scaled.round().astype(np.int8).tobytes())


class Vectors:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._parts: dict[int, Database] = {}
        self._signs: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        for path in folder.glob("*.sqlite"):
            self._part(int(path.stem))

    def __bool__(self) -> bool:
        return bool(self._parts)

    def put(self, number: int, page: int, quantised: bytes) -> None:
        signs = np.packbits(np.frombuffer(quantised, np.int8) > 0).tobytes()
        self._part(number // _PART_SIZE).execute(
            "INSERT OR REPLACE INTO vectors VALUES (?, ?, ?, ?)", [number, page, signs, quantised]
        )
        self._signs.pop(number // _PART_SIZE, None)

    def get(self, numbers: Iterable[int]) -> dict[int, np.ndarray]:
        """The unit vectors of those versions that have any."""
        found = {}
        for number in numbers:
            part = self._parts.get(number // _PART_SIZE)
            if stored := part and part.value(
                "SELECT bytes FROM vectors WHERE number = ?", [number]
            ):
                vectors = np.frombuffer(stored, np.int8).reshape(-1, DIMENSIONS).astype(np.float32)
                found[number] = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        return found

    def distances(self, vector: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For every passage, its version and how many of its signs differ from `vector`'s."""
        wanted = np.packbits(vector > 0).view(np.uint64)
        numbers, distances = [], []
        for index in self._parts:
            owners, signs = self._signs_of(index)
            distance = np.zeros(len(owners), np.uint16)
            for word, wanted_word in zip(signs, wanted, strict=True):
                distance += np.bitwise_count(word ^ wanted_word)
            numbers.append(owners)
            distances.append(distance)
        return np.concatenate(numbers), np.concatenate(distances)

    def blank(self, pages: Collection[int], living: Collection[int]) -> None:
        """Empty the vectors of these pages' former versions. Their rows tell `erase` where."""
        for part in self._parts.values():
            part.execute(
                f"UPDATE vectors SET signs = x'', bytes = x'' WHERE page {IN_LIST} "
                f"AND number NOT {IN_LIST} AND length(bytes)",
                [listed(pages), listed(living)],
            )

    def erase(self, pages: Collection[int]) -> None:
        blanked = f"FROM vectors WHERE page {IN_LIST} AND NOT length(bytes)"
        for index, part in self._parts.items():
            if part.value(f"SELECT 1 {blanked}", [listed(pages)]):
                part.scrub()
                part.execute(f"DELETE {blanked}", [listed(pages)])
                self._signs.pop(index, None)

    def close(self) -> None:
        for part in self._parts.values():
            part.close()

    def _part(self, index: int) -> Database:
        if index not in self._parts:
            part = open_derived(self._folder / f"{index}.sqlite", DerivedSchema(_FORMAT, _SCHEMA))
            self._parts = self._parts | {index: part}
        return self._parts[index]

    def _signs_of(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        if index not in self._signs:
            rows = self._parts[index].rows("SELECT number, signs FROM vectors")
            counts = np.array([len(signs) // (8 * _SIGN_WORDS) for _, signs in rows], np.int64)
            words = np.frombuffer(b"".join(signs for _, signs in rows), np.uint64)
            self._signs[index] = (
                np.array([number for number, _ in rows], np.int32).repeat(counts),
                words.reshape(-1, _SIGN_WORDS).T.copy(),
            )
        return self._signs[index]
