"""Each version's blocks, kept so that nothing has to parse or render a page twice."""

from dataclasses import replace

from backtrail.archive.database import Database
from backtrail.archive.packing import pack, unpack
from backtrail.page.model import Rendition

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
        return None if packed is None else unpack(packed, Rendition)

    def put(self, version: str, rendition: Rendition) -> None:
        """All but its `resources`, which `Versions` keeps."""
        self._database.execute(
            "INSERT INTO renditions VALUES (?1, ?2) ON CONFLICT DO UPDATE SET packed = ?2",
            [version, pack(replace(rendition, resources=()))],
        )

    def thumbnail(self, version: str) -> bytes | None:
        sql = "SELECT image FROM pictures WHERE version = ?"
        image: bytes | None = self._database.value(sql, [version])
        return image

    def put_thumbnail(self, version: str, image: bytes) -> None:
        self._database.execute("INSERT OR REPLACE INTO pictures VALUES (?, ?)", [version, image])

    def remove(self, version: str) -> None:
        self._database.execute("DELETE FROM renditions WHERE version = ?", [version])
