"""Section 4's counts: how often a link in one block of a template led to like text in another."""

from collections.abc import Mapping

from backtrail.store.database import Database
from backtrail.store.digests import short_hash

# For each block of the page reached: how many of its passages were alike, of how many.
Comparisons = Mapping[int, tuple[int, int]]


class Relations:
    def __init__(self, database: Database) -> None:
        self._database = database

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
        return self._database.pairs(
            """SELECT block, 1.0 * relations.alike / relations.compared
               FROM comparisons JOIN relations USING (relation) WHERE visit = ?""",
            [visit_id],
        )
