"""The captures whose text is shown as a part of another page: its frames and its captions."""

from collections.abc import Collection, Sequence

from backtrail.store.database import Database
from backtrail.store.entries import Capture
from backtrail.store.pages import FRAME_DESTINATIONS, HTML_TYPES
from backtrail.store.schema import SELECT_CAPTURES, as_capture
from backtrail.store.sql import IN_LIST, listed
from backtrail.store.tasks import Tasks

_CAPTION_TYPES = ("text/vtt", "text/srt", "application/x-subrip", "application/ttml+xml")
_CAPTION_ADDRESSES = ("%.vtt%", "%.srt%", "%.ttml%", "%/timedtext%", "%/bfs/%subtitle/%")
_IS_NAMED_AS_CAPTIONS = " OR ".join(f"key LIKE '{each}'" for each in _CAPTION_ADDRESSES)
IS_EMBEDDED_TEXT = f"""kind = '' AND status = 200 AND id NOT IN (SELECT id FROM visits) AND (
    media_type IN {(*HTML_TYPES, "text/plain")} AND destination IN {FRAME_DESTINATIONS}
    OR media_type IN {HTML_TYPES} AND destination = ''
    OR destination = 'track' OR media_type IN {_CAPTION_TYPES}
    OR destination IN ('empty', '') AND ({_IS_NAMED_AS_CAPTIONS})
)"""
_IS_SURE = "how > 1"  # more than `use_index.POSSIBLE`
_MOST = 500  # a stream's captions come in many parts


def embedded_in(database: Database, visit_id: str) -> list[Capture]:
    """A visit's frames and captions, oldest first."""
    sql = f"""{SELECT_CAPTURES} WHERE serial IN (
                  SELECT capture FROM uses WHERE {_IS_SURE}
                  AND visit IN (SELECT serial FROM captures WHERE id = ?1 OR about = ?1)
              ) AND {IS_EMBEDDED_TEXT} ORDER BY time, id LIMIT {_MOST}"""
    return list(map(as_capture, database.rows(sql, [visit_id])))


def visits_showing(database: Database, capture_ids: Collection[str]) -> list[str]:
    """The visits whose text or thumbnail is taken from any of these."""
    return database.column(
        f"""SELECT DISTINCT coalesce(about, id) FROM captures WHERE serial IN (
                SELECT visit FROM uses WHERE {_IS_SURE}
                AND capture IN (
                    SELECT serial FROM captures WHERE id {IN_LIST} AND {IS_EMBEDDED_TEXT}
                )
            ) UNION SELECT about FROM captures WHERE id {IN_LIST} AND kind = 'screenshot'""",
        [listed(capture_ids)] * 2,
    )


def queue_readers(database: Database, uses: Sequence[tuple[int, int]]) -> None:
    """Have a visit read again if it gains such text. Each use is two serials, not yet entered."""
    sql = f"SELECT serial FROM captures WHERE serial {IN_LIST} AND {IS_EMBEDDED_TEXT}"
    texts = set(database.column(sql, [listed(capture for _, capture in uses)]) if uses else ())
    sql = f"""SELECT coalesce(about, id) FROM captures WHERE serial = ?1 AND NOT EXISTS (
                  SELECT 1 FROM uses WHERE visit = ?1 AND capture = ?2 AND {_IS_SURE})"""
    for use in (use for use in uses if use[1] in texts):
        Tasks(database).add("words", database.column(sql, use))
