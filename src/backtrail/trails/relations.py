"""Section 4's counts: how often a link in one block of a template led to like text in another."""

from collections.abc import Mapping

from backtrail.archive.database import Database
from backtrail.archive.digests import short_hash

# Each step keeps its part of the totals, so that they fall again when it is forgotten.
_SCHEMA = """
CREATE TABLE IF NOT EXISTS relations (
    relation INTEGER PRIMARY KEY, alike INTEGER NOT NULL, compared INTEGER NOT NULL
);
CREATE TABLE IF NOT EXISTS comparisons (
    visit TEXT REFERENCES steps ON DELETE CASCADE, block INTEGER,
    relation INTEGER NOT NULL, alike INTEGER NOT NULL, compared INTEGER NOT NULL,
    PRIMARY KEY (visit, block)
) WITHOUT ROWID;
CREATE TRIGGER IF NOT EXISTS count_comparison AFTER INSERT ON comparisons BEGIN
    INSERT INTO relations VALUES (new.relation, new.alike, new.compared)
    ON CONFLICT DO UPDATE SET alike = alike + new.alike, compared = compared + new.compared;
END;
CREATE TRIGGER IF NOT EXISTS uncount_comparison AFTER DELETE ON comparisons BEGIN
    UPDATE relations SET alike = alike - old.alike, compared = compared - old.compared
    WHERE relation = old.relation;
    DELETE FROM relations WHERE relation = old.relation AND compared = 0;
END;
"""

# For each block of the page reached: how many of its passages were alike, of how many.
Comparisons = Mapping[int, tuple[int, int]]


class Relations:
    def __init__(self, database: Database) -> None:
        self._database = database
        database.define(_SCHEMA)

    def count(
        self, visit_id: str, templates: tuple[int, int], link_block: int, found: Comparisons
    ) -> None:
        """Add a step's ⟨cluster, cluster, block, block⟩ tuples."""
        self._database.execute_many(
            "INSERT INTO comparisons VALUES (?, ?, ?, ?, ?)",
            [
                (visit_id, block, short_hash(f"{templates} {link_block} {block}"), *counts)
                for block, counts in found.items()
            ],
        )

    def reliabilities(self, visit_id: str) -> dict[int, float]:
        """n/N for each block of the page that a step reached, by all that is known today."""
        rows = self._database.rows(
            """SELECT block, 1.0 * relations.alike / relations.compared
               FROM comparisons JOIN relations USING (relation) WHERE visit = ?""",
            [visit_id],
        )
        return {row[0]: row[1] for row in rows}
