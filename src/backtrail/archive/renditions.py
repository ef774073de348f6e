"""Each version's blocks, kept so that nothing has to parse or render a page twice."""

import json
from dataclasses import fields

import zstandard

from backtrail.archive.database import Database
from backtrail.page.model import Block, Box, Rendition, Role

_SCHEMA = """
CREATE TABLE IF NOT EXISTS renditions (version TEXT PRIMARY KEY, packed BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS pictures (
    version TEXT PRIMARY KEY REFERENCES renditions ON DELETE CASCADE, image BLOB NOT NULL
);
"""


class Renditions:
    def __init__(self, database: Database) -> None:
        self._database = database
        database.define(_SCHEMA)

    def get(self, version: str) -> Rendition | None:
        packed = self._database.value("SELECT packed FROM renditions WHERE version = ?", [version])
        return None if packed is None else _unpack(packed)

    def put(self, version: str, rendition: Rendition) -> None:
        self._database.execute(
            "INSERT INTO renditions VALUES (?1, ?2) ON CONFLICT DO UPDATE SET packed = ?2",
            [version, _pack(rendition)],
        )

    def thumbnail(self, version: str) -> bytes | None:
        sql = "SELECT image FROM pictures WHERE version = ?"
        image: bytes | None = self._database.value(sql, [version])
        return image

    def put_thumbnail(self, version: str, image: bytes) -> None:
        self._database.execute("INSERT OR REPLACE INTO pictures VALUES (?, ?)", [version, image])

    def remove(self, version: str) -> None:
        self._database.execute("DELETE FROM renditions WHERE version = ?", [version])


def _pack(rendition: Rendition) -> bytes:
    plain = {field.name: getattr(rendition, field.name) for field in fields(rendition)}
    plain["blocks"] = [
        (block.text, block.role, block.path, round(block.link_share, 3), block.box, block.attention)
        for block in rendition.blocks
    ]
    return zstandard.compress(json.dumps(plain, ensure_ascii=False).encode(errors="replace"))


def _unpack(packed: bytes) -> Rendition:
    plain = json.loads(zstandard.decompress(packed))
    plain["blocks"] = tuple(
        Block(text, Role(role), path, link_share, box and Box(*box), attention)
        for text, role, path, link_share, box, attention in plain["blocks"]
    )
    plain["resources"], plain["frames"] = tuple(plain["resources"]), tuple(plain["frames"])
    return Rendition(**plain)
