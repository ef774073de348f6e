"""One model's passage vectors, by version. A new search index keeps them.

Two files have a slot of fixed size for each version, so that erasing is overwriting. `heads` is
held in memory, and has enough to pick the versions that are worth reading from `passages`.
"""

import os
import zlib
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np

from backtrail.search.models import DIMENSIONS
from backtrail.search.passages import MAX_PASSAGES

_FORMAT = 2
_SIGN_WORDS = DIMENSIONS // 64
_HEAD = np.dtype(
    [
        ("version", "<i8"),  # 0 in a free slot
        ("page", "<i8"),
        ("passages", "<u4"),
        ("checksum", "<u4"),
        ("signs", "<u8", (2, _SIGN_WORDS)),  # of the opening passage, and of the mean of all
    ]
)
_SLOT_SIZE = MAX_PASSAGES * DIMENSIONS
_SPARE_SLOTS = 1024
_AT_ONCE = 8192  # slots whose signs are compared, so that the work stays in the CPU's cache


def quantise(vectors: np.ndarray) -> bytes:
    """Vectors with one byte a dimension. Only their direction is kept."""
    scaled = vectors * 127 / np.abs(vectors).max(axis=1, keepdims=True)
    return bytes(scaled.round().astype(np.int8).tobytes())


class Vectors:
    def __init__(self, folder: Path, model: str) -> None:
        self._folder = folder / f"{model}.{_FORMAT}"

    def __len__(self) -> int:
        return int(np.count_nonzero(self._heads["version"]))

    def __bool__(self) -> bool:
        return bool(len(self._heads))

    def having(self, versions: Collection[int]) -> set[int]:
        return set(self._heads["version"][self._slots("version", versions)].tolist())

    def put(self, batch: Sequence[tuple[int, int, bytes]]) -> None:
        """Store vectors. Each item is a version, its page, and its passages from `quantise`."""
        self.drop([version for version, _, _ in batch])
        if len(self._heads) - len(self) < len(batch):
            spare = np.zeros(max(len(batch), _SPARE_SLOTS), _HEAD)
            self._heads = np.concatenate([self._heads, spare])
        free = np.flatnonzero(self._heads["version"] == 0)[: len(batch)]
        heads = np.array([_head(*each) for each in batch], _HEAD)
        self._write(free, heads, [quantised for _, _, quantised in batch])

    def get(self, versions: Collection[int]) -> dict[int, np.ndarray]:
        """The unit vectors of the versions that have any. A damaged slot is freed."""
        found, damaged = {}, []
        slots = self._slots("version", versions)
        with suppress(FileNotFoundError), (self._folder / "passages").open("rb", 0) as file:
            for slot in slots.tolist():
                version, _, count, checksum, _ = self._heads[slot].item()
                file.seek(slot * _SLOT_SIZE)
                stored = file.read(min(count * DIMENSIONS, _SLOT_SIZE))
                if _checksum(version, stored) != checksum:
                    damaged.append(version)
                elif stored:
                    found[version] = _unit_vectors(stored)
        self.drop(damaged)
        return found

    def nearest(self, vector: np.ndarray, limit: int) -> list[int]:
        """The approximate nearest versions: those that share the most signs with `vector`."""
        wanted, distances = _signs(vector), np.empty(len(self._heads), np.uint16)
        for at in range(0, len(self._heads), _AT_ONCE):
            heads = self._heads[at : at + _AT_ONCE]
            differing = np.bitwise_count(heads["signs"] ^ wanted).reshape(len(heads), -1)
            total = np.einsum("ij->i", differing, dtype=np.uint16)
            distances[at : at + _AT_ONCE] = np.where(heads["passages"], total, 2 * DIMENSIONS)
        within = np.bincount(distances).cumsum().searchsorted(limit)
        slots = np.flatnonzero(distances <= min(int(within), 2 * DIMENSIONS - 1))
        return list(
            self._heads["version"][slots[np.argsort(distances[slots])[: 2 * limit]]].tolist()
        )

    def drop(self, versions: Collection[int]) -> None:
        self._free(self._slots("version", versions))

    def erase(self, pages: Collection[int], kept: Collection[int]) -> None:
        """Drop the vectors of these pages, but for the versions `kept`."""
        self._free(np.setdiff1d(self._slots("page", pages), self._slots("version", kept)))

    @cached_property
    def _heads(self) -> np.ndarray:
        try:
            heads = np.fromfile(self._folder / "heads", _HEAD)
            slots = (self._folder / "passages").stat().st_size // _SLOT_SIZE
        except FileNotFoundError:
            heads, slots = np.zeros(0, _HEAD), 0
        # What one file has and the other has lost could never be erased.
        for name, size in (("heads", _HEAD.itemsize), ("passages", _SLOT_SIZE)):
            with suppress(FileNotFoundError):
                os.truncate(self._folder / name, min(len(heads), slots) * size)
        return heads[:slots]

    def _slots(self, column: str, wanted: Collection[int]) -> np.ndarray:
        if not wanted:
            return np.zeros(0, np.int64)
        keys, values = np.fromiter(wanted, np.int64), self._heads[column]
        may_be_wanted = np.zeros(1 << 16, bool)
        may_be_wanted[keys & 0xFFFF] = True
        likely = np.flatnonzero(may_be_wanted[values & 0xFFFF])
        return likely[np.isin(values[likely], keys)]

    def _free(self, slots: np.ndarray) -> None:
        if len(slots):
            self._write(slots, np.zeros(len(slots), _HEAD), [b""] * len(slots))

    def _write(self, slots: np.ndarray, heads: np.ndarray, passages: Iterable[bytes]) -> None:
        """Write slots.

        A passage is on disk only while its head is, which names the page to erase it with.
        """
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        writes = [
            ("heads", [head.tobytes() for head in heads]),
            ("passages", [each.ljust(_SLOT_SIZE, b"\0") for each in passages]),
        ]
        for name, records in writes if heads["version"].any() else reversed(writes):
            (self._folder / name).touch(mode=0o600)
            with (self._folder / name).open("r+b") as file:
                for slot, record in zip(slots.tolist(), records, strict=True):
                    file.seek(slot * len(record))
                    file.write(record)
                file.flush()
                os.fsync(file.fileno())
        self._heads[slots] = heads


def _head(version: int, page: int, quantised: bytes) -> tuple[object, ...]:
    vectors = _unit_vectors(quantised) if quantised else np.zeros((1, DIMENSIONS))
    signs = [_signs(vectors[0]), _signs(vectors.sum(axis=0))]
    return version, page, len(quantised) // DIMENSIONS, _checksum(version, quantised), signs


def _checksum(version: int, quantised: bytes) -> int:
    return zlib.crc32(quantised, version & 0xFFFFFFFF)


def _signs(vector: np.ndarray) -> np.ndarray:
    return np.packbits(vector > 0).view("<u8")


def _unit_vectors(quantised: bytes) -> np.ndarray:
    vectors = np.frombuffer(quantised, np.int8).reshape(-1, DIMENSIONS).astype(np.float32)
    return np.asarray(vectors / np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None])
