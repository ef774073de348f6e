"""Finds the visits that are frames. Without Sec-Fetch-Dest, only a frame's parent tells."""

from backtrail.store.database import Database, Row
from backtrail.store.pages import PDF_TYPE
from backtrail.store.sql import IN_LIST, SECOND, listed
from backtrail.store.use_index import NAMED, add_uses

_FRAME_DELAY = 60 * SECOND

# The extension takes snapshots of pages only.
_MAY_BE_FRAME = f"""
    frame.destination = '' AND frame.media_type != '{PDF_TYPE}' AND frame.kind = ''
    AND frame.part_of IS NULL AND frame.key != parent.key
    AND frame.time BETWEEN parent.time AND parent.time + {_FRAME_DELAY}
    AND frame.id IN (SELECT id FROM visits)
    AND NOT EXISTS (SELECT 1 FROM captures WHERE about = frame.id AND kind = 'snapshot')"""


def demote_frames(database: Database, visit: Row, frame_tags: set[int]) -> None:
    """Turn the visits that this one frames into frames, or itself if an earlier one frames it."""
    database.execute_many(
        "INSERT OR IGNORE INTO frames VALUES (?, ?, ?)",
        ((tag, visit["time"], visit["serial"]) for tag in frame_tags),
    )
    select = "SELECT parent.serial, frame.serial, frame.id FROM"
    pairs = database.rows(
        f"""{select} captures AS frame CROSS JOIN frames ON tag = frame.key_tag
            AND framed BETWEEN frame.time - {_FRAME_DELAY} AND frame.time
            CROSS JOIN captures AS parent ON parent.serial = frames.parent
            WHERE frame.serial = ? AND {_MAY_BE_FRAME} ORDER BY framed DESC LIMIT 1""",
        [visit["serial"]],
    ) or database.rows(
        f"""{select} captures AS parent CROSS JOIN captures AS frame INDEXED BY captures_by_key_tag
            WHERE parent.serial = ? AND frame.key_tag {IN_LIST} AND {_MAY_BE_FRAME}""",
        [visit["serial"], listed(frame_tags)],
    )
    for parent, frame, frame_id in pairs:
        database.execute("DELETE FROM visits WHERE id = ?", [frame_id])
        # It and its requests are linked anew, now as the parent's.
        database.execute(
            """INSERT OR IGNORE INTO unlinked SELECT serial, time FROM captures
               WHERE serial = ?1 OR serial IN (SELECT capture FROM uses WHERE visit = ?1)""",
            [frame],
        )
        database.execute("DELETE FROM uses WHERE visit = ?", [frame])
        database.execute("DELETE FROM unlinked_visits WHERE capture = ?", [frame])
        add_uses(database, [(parent, frame, NAMED)])
