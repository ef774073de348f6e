"""Each version's blocks and thumbnail, kept so that no page is parsed or rendered twice."""

from collections.abc import Collection, Iterable, Mapping
from itertools import groupby
from typing import Any, Literal, TypeVar

from msgspec import DecodeError, Struct
from zstandard import ZstdError

from backtrail.page.model import Block, Box, Rendition, Role
from backtrail.store.database import Database
from backtrail.store.derived import DerivedSchema, DerivedStore, mark_damaged
from backtrail.store.packing import pack, unpack
from backtrail.store.partitions import Partitions
from backtrail.store.sql import IN_LIST, listed
from backtrail.store.tasks import Tasks

T = TypeVar("T")

_RENDITIONS = DerivedSchema(
    1, "CREATE TABLE rows (number INTEGER PRIMARY KEY, version TEXT, title TEXT, packed BLOB)"
)
_THUMBNAILS = DerivedSchema(
    1, "CREATE TABLE rows (number INTEGER PRIMARY KEY, version TEXT, image BLOB)"
)
# Small enough to rewrite in a forget, and few enough for a search to find them open.
_RENDITIONS_A_FILE, _THUMBNAILS_A_FILE = 16_384, 4096
_THOUSANDTHS = 1000
_SEPARATOR = b"\xff"  # no UTF-8 has it, and it compresses better than lengths would


class _Texts(Struct, array_like=True):
    """The start of a stored `_Columns`: only the title and the blocks' texts."""

    joined: bytes

    @property
    def texts(self) -> list[str]:
        return list(map(bytes.decode, self.joined.split(_SEPARATOR)))


class _Columns(_Texts, array_like=True):
    """A rendition with like values side by side, where they compress best."""

    roles: list[Role]
    link_shares: list[int]
    boxes: list[Box | None]
    attentions: list[float]
    kind: Literal["parsed", "rendered", "seen"]
    language: str
    next_url: str | None
    frames: tuple[str, ...]
    is_redirect: bool
    description: str = ""

    @classmethod
    def of(cls, rendition: Rendition) -> "_Columns":
        blocks = rendition.blocks
        return cls(
            _SEPARATOR.join(map(str.encode, rendition.texts)),
            [block.role for block in blocks],
            [round(block.link_share * _THOUSANDTHS) for block in blocks],
            [block.box for block in blocks],
            [block.attention for block in blocks],
            rendition.kind,
            rendition.language,
            rendition.next_url,
            rendition.frames,
            rendition.is_redirect,
            rendition.description,
        )

    def rendition(self) -> Rendition:
        title, *texts = self.texts
        shares = (share / _THOUSANDTHS for share in self.link_shares)
        return Rendition(
            title,
            tuple(map(Block, texts, self.roles, shares, self.boxes, self.attentions)),
            self.kind,
            self.language,
            self.next_url,
            frames=self.frames,
            is_redirect=self.is_redirect,
            description=self.description,
        )


class Renditions:
    """Stores renditions and thumbnails by version, in partitioned files.

    The catalog numbers the versions. Its lock is always taken before a partition's.
    """

    def __init__(self, catalog: Database) -> None:
        self._catalog = catalog
        self._is_writer = isinstance(catalog, DerivedStore)
        folder, on_loss = catalog.path.parent, self._requeue if self._is_writer else None
        self._renditions = Partitions(
            folder / "renditions", _RENDITIONS, _RENDITIONS_A_FILE, on_loss
        )
        self._thumbnails = Partitions(
            folder / "thumbnails", _THUMBNAILS, _THUMBNAILS_A_FILE, on_loss
        )
        self._stores = {"renditions": self._renditions, "thumbnails": self._thumbnails}

    def get(self, version: str) -> Rendition | None:
        columns = self._unpacked([version], _Columns).get(version)
        return columns.rendition() if columns else None

    def texts(self, versions: Collection[str]) -> dict[str, list[str]]:
        """Each version's `Rendition.texts`, which are quicker to read than the whole."""
        return {version: each.texts for version, each in self._unpacked(versions, _Texts).items()}

    def titles(self, versions: Iterable[str]) -> dict[str, str]:
        return self._read(self._renditions, "title", versions)

    def put_all(self, renditions: Mapping[str, Rendition]) -> None:
        """Store renditions by version, without their `resources`."""
        rows = {
            version: (version, rendition.title, pack(_Columns.of(rendition)))
            for version, rendition in renditions.items()
        }
        with self._catalog.transaction():
            sql = "INSERT OR IGNORE INTO renditions (version) SELECT value FROM json_each(?)"
            self._catalog.execute(sql, [listed(rows)])
            for versions in self._by_file(self._renditions, rows):
                with self._renditions.file_for(min(versions)) as file:
                    file.execute_many(
                        "INSERT OR REPLACE INTO rows VALUES (?, ?, ?, ?)",
                        [(number, *rows[version]) for number, version in versions.items()],
                    )

    def thumbnail(self, version: str) -> bytes | None:
        return self._read(self._thumbnails, "image", [version]).get(version)

    def put_thumbnail(self, version: str, image: bytes) -> None:
        with self._catalog.lock:
            if number := self._number(version):
                with self._thumbnails.file_for(number) as file:
                    sql = "INSERT OR REPLACE INTO rows VALUES (?, ?, ?)"
                    file.execute(sql, [number, version, image])

    def remove_thumbnail(self, version: str) -> None:
        with self._catalog.transaction():
            self._delete("thumbnails", [self._number(version)])

    def remove(self, versions: Collection[str]) -> None:
        sql = f"DELETE FROM renditions WHERE version {IN_LIST} RETURNING number"
        with self._catalog.transaction():
            numbers = self._catalog.column(sql, [listed(versions)])
            for name in self._stores:
                self._delete(name, numbers)

    def scrub(self) -> None:
        """Rewrite the files that have lost a row, so that no trace of it is left."""
        for name, first in self._catalog.rows("SELECT * FROM unscrubbed"):
            store = self._stores[name]
            with self._catalog.lock, store.file_for(first) as file:
                # A crash can come between a file's commit and the catalog's.
                sql = "SELECT version FROM renditions WHERE number BETWEEN ? AND ?"
                known = self._catalog.column(sql, [first, first + store.size])
                file.execute(f"DELETE FROM rows WHERE version NOT {IN_LIST}", [listed(known)])
                file.scrub()
                sql = "DELETE FROM unscrubbed WHERE store = ? AND first = ?"
                self._catalog.execute(sql, [name, first])

    def renew_marked(self) -> None:
        with self._catalog.lock:
            for store in self._stores.values():
                store.renew_marked()

    def clear(self) -> None:
        with self._catalog.transaction():
            self.delete_files()
            self._catalog.execute("DELETE FROM renditions")
            self._catalog.execute("DELETE FROM unscrubbed")

    def delete_files(self) -> None:
        for store in self._stores.values():
            store.clear()

    def close(self) -> None:
        for store in self._stores.values():
            store.close()

    def _number(self, version: str) -> int:
        """A version's row number; 0 if it has none."""
        sql = "SELECT number FROM renditions WHERE version = ?"
        return self._catalog.value(sql, [version]) or 0

    def _by_file(self, store: Partitions, versions: Iterable[str]) -> list[dict[int, str]]:
        """For each file of the store, those of `versions` that belong there, by number."""
        sql = f"SELECT number, version FROM renditions WHERE version {IN_LIST} ORDER BY number"
        rows = self._catalog.rows(sql, [listed(versions)])
        files = groupby(rows, lambda row: row[0] // store.size)
        return [{row[0]: row[1] for row in own} for _, own in files]

    def _read(self, store: Partitions, column: str, versions: Iterable[str]) -> dict[str, Any]:
        """A column's values, by version."""
        values: dict[str, Any] = {}
        sql = f"SELECT number, version, {column} FROM rows WHERE number {IN_LIST}"
        with self._catalog.lock:
            for wanted in self._by_file(store, versions):
                if store.has_file(first := min(wanted)):
                    with store.file_for(first) as file:
                        rows = file.rows(sql, [listed(wanted)])
                    values |= {row[1]: row[2] for row in rows if wanted[row[0]] == row[1]}
        return values

    def _unpacked(self, versions: Collection[str], kind: type[T]) -> dict[str, T]:
        packed = self._read(self._renditions, "packed", versions)
        for version in set(versions) - packed.keys():
            if self._is_writer and (number := self._number(version)):  # as after a power cut
                self._requeue(range(number, number + 1))
        return {version: self._unpack(version, each, kind) for version, each in packed.items()}

    def _unpack(self, version: str, packed: bytes, kind: type[T]) -> T:
        try:
            return unpack(packed, kind)
        except (ZstdError, DecodeError, TypeError) as error:
            with self._catalog.lock, self._renditions.file_for(self._number(version)) as file:
                raise mark_damaged(file.path, "a page's text cannot be read") from error

    def _delete(self, name: str, numbers: Iterable[int]) -> None:
        store = self._stores[name]
        for first, group in groupby(sorted(filter(None, numbers)), lambda n: n - n % store.size):
            if store.has_file(first):
                with store.file_for(first) as file:
                    file.execute(f"DELETE FROM rows WHERE number {IN_LIST}", [listed(group)])
                sql = "INSERT OR IGNORE INTO unscrubbed VALUES (?, ?)"
                self._catalog.execute(sql, [name, first])

    def _requeue(self, numbers: range) -> None:
        """Queue the visits of the versions with these numbers to be read again."""
        visits = self._catalog.column(
            """SELECT visit FROM renditions JOIN versions USING (version)
               JOIN shown ON shown.number = versions.number
               WHERE renditions.number >= ? AND renditions.number < ?""",
            [numbers.start, numbers.stop],
        )
        Tasks(self._catalog).add("words", visits)
