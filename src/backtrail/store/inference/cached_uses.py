"""Infers what a visit used without a request, since the browser or crawler had it cached."""

from array import array
from collections.abc import Collection, Iterable

from backtrail.store.database import Database, Row
from backtrail.store.digests import short_hash
from backtrail.store.exchange import Source
from backtrail.store.sql import listed
from backtrail.store.use_index import CACHED, NAMED, POSSIBLE, SHARED, add_uses

_MAX_DEPTH = 8  # of frames, imports and redirects within each other
_EARLIER_PAGES = 4
_MAX_SHARED = 150

_COPY = """SELECT serial FROM captures WHERE key_tag = value AND kind = '' AND method = 'GET'
           AND status != 206 AND NOT truncated AND original IS NOT NULL"""


def pack_tags(tags: Iterable[int]) -> bytes:
    return array("q", sorted(tags)).tobytes()


def unpack_tags(packed: bytes | None) -> set[int]:
    return set(array("q", packed or b""))


def link_named(database: Database, visit: Row) -> None:
    """Link what a visit's markup names, and what its frames, styles and redirects name in turn."""
    used = _with_mentions(
        database, f"SELECT capture FROM uses WHERE visit = ? AND how >= {CACHED}", visit["serial"]
    )
    own = {row["key_tag"] for row in used}
    named = {visit["key_tag"]}
    unread = [*used, *_with_mentions(database, "?", visit["serial"])]
    links = []
    for _ in range(_MAX_DEPTH):
        tags = {tag for row in unread for tag in _mentioned_by(row)} - named
        named |= tags
        if not tags or visit["part_of"] == visit["id"]:  # the browser has said which it used
            break
        unread = _likeliest_copies(database, visit, tags - own)
        links += unread
    links += (row for row in used if row["key_tag"] in named)
    add_uses(database, ((visit["serial"], row["serial"], NAMED) for row in links))


def link_shared_code(database: Database, visit: Row) -> bool:
    """Link the code of the site's earlier pages, which scripts may load by names that they build.

    A page with scripts of its own takes code only from pages that ran one of them too. Returns
    whether any link is new.
    """
    own = _code_of(database, visit["serial"])
    scripts = _scripts(own)
    shared: dict[int, Row] = {}
    for earlier in database.column(
        """SELECT serial FROM captures JOIN visits USING (id)
           WHERE is_referrer AND host = ? AND time < ? ORDER BY time DESC LIMIT ?""",
        [visit["host"], visit["time"], _EARLIER_PAGES],
    )[::-1]:
        code = _code_of(database, earlier)
        if not scripts:
            shared |= {row["key_tag"]: row for row in code if not row["how"] & NAMED}
        elif scripts & _scripts(code):
            shared |= {row["key_tag"]: row for row in code}
    for row in own:
        if row["how"] & ~SHARED:
            shared.pop(row["key_tag"], None)
    newest = sorted(shared.values(), key=lambda row: -row["time"])[:_MAX_SHARED]
    new = {row["serial"] for row in newest} - {row["serial"] for row in own}
    add_uses(database, ((visit["serial"], serial, SHARED) for serial in new))
    return bool(new)


def _with_mentions(database: Database, serials: str, value: int | str) -> list[Row]:
    return database.rows(
        f"""SELECT serial, key_tag, time, redirect, tags FROM captures
            LEFT JOIN mentions ON capture = serial WHERE serial IN ({serials})""",
        [value],
    )


def _mentioned_by(row: Row) -> set[int]:
    return {short_hash(row["redirect"])} if row["redirect"] else unpack_tags(row["tags"])


def _likeliest_copies(database: Database, visit: Row, tags: Collection[int]) -> list[Row]:
    """For each address's tag, the capture that the visit most likely used.

    In a browser that is the last one before the visit; otherwise the nearest.
    """
    pairs = database.rows(
        f"""SELECT ({_COPY} AND time <= ?2 ORDER BY time DESC LIMIT 1),
                   ({_COPY} AND time > ?2 ORDER BY time LIMIT 1) FROM json_each(?1)""",
        [listed(tags), visit["time"]],
    )
    serials = listed(serial for pair in pairs for serial in pair if serial)

    def distance(copy: Row) -> tuple[bool, int]:
        delay = copy["time"] - visit["time"]
        return visit["source"] == Source.BROWSED and delay > 0, abs(delay)

    copies = _with_mentions(database, "SELECT value FROM json_each(?)", serials)
    nearest_last = sorted(copies, key=distance, reverse=True)
    return list({copy["key_tag"]: copy for copy in nearest_last}.values())


def _code_of(database: Database, visit: int) -> list[Row]:
    return database.rows(
        f"""SELECT serial, key_tag, time, media_type, how FROM uses
            CROSS JOIN captures ON serial = capture
            WHERE visit = ? AND is_code AND how > {POSSIBLE}""",
        [visit],
    )


def _scripts(code: list[Row]) -> set[int]:
    """The tags of the scripts that a page surely ran."""
    return {row["key_tag"] for row in code if "script" in row["media_type"] and row["how"] >= NAMED}
