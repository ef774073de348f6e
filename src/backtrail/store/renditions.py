"""Each version's blocks, kept so that nothing has to parse or render a page twice."""

from typing import Literal

from msgspec import Struct

from backtrail.page.model import Block, Box, Rendition, Role
from backtrail.store.database import Database
from backtrail.store.packing import pack, unpack

_THOUSANDTHS = 1000
_SEPARATOR = b"\xff"  # no UTF-8 has it, and it compresses better than lengths would


class _Texts(Struct, array_like=True):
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
        )


class Renditions:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, version: str) -> Rendition | None:
        packed = self._packed(version)
        return None if packed is None else unpack(packed, _Columns).rendition()

    def texts(self, version: str) -> list[str] | None:
        """Its `Rendition.texts`, which are quicker to read than the whole."""
        packed = self._packed(version)
        return None if packed is None else unpack(packed, _Texts).texts

    def put(self, version: str, rendition: Rendition) -> None:
        """All but its `resources`, which `Versions` keeps."""
        self._database.execute(
            "INSERT INTO renditions VALUES (?1, ?2) ON CONFLICT DO UPDATE SET packed = ?2",
            [version, pack(_Columns.of(rendition))],
        )

    def thumbnail(self, version: str) -> bytes | None:
        sql = "SELECT image FROM pictures WHERE version = ?"
        image: bytes | None = self._database.value(sql, [version])
        return image

    def put_thumbnail(self, version: str, image: bytes) -> None:
        self._database.execute("INSERT OR REPLACE INTO pictures VALUES (?, ?)", [version, image])

    def remove_thumbnail(self, version: str) -> None:
        self._database.execute("DELETE FROM pictures WHERE version = ?", [version])

    def remove(self, version: str) -> None:
        self._database.execute("DELETE FROM renditions WHERE version = ?", [version])

    def _packed(self, version: str) -> bytes | None:
        sql = "SELECT packed FROM renditions WHERE version = ?"
        packed: bytes | None = self._database.value(sql, [version])
        return packed
