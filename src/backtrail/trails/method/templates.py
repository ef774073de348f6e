"""Section 4 of Gasparetti and Micarelli: clusters of pages that share a template."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace

from backtrail.store.database import Database
from backtrail.store.digests import short_hash
from backtrail.store.packing import pack, unpack
from backtrail.store.sql import IN_LIST, listed
from backtrail.trails.method.tag_trees import Centroid, TagTree, distance, fingerprints

MAX_DISTANCE = 0.4

# These three bound the work for a page, however many templates there are.
_FINGERPRINTS = 24
_TEMPLATES_PER_PRINT = 8
_COMPARISONS = 6
_REMERGED_PAGES = 100  # of a cluster's latest pages; earlier ones have faded from its centroid

# For each block of the page reached: how many of its passages were alike, of how many.
Comparisons = Mapping[int, tuple[int, int]]


class Templates:
    """Clusters visits by their pages' tag trees, and stores the clusters."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def place(self, visit_id: str, tag_tree: TagTree) -> int:
        """Add a visit to the nearest cluster, or to a new one, and return the cluster's id."""
        sql = "SELECT template FROM template_members WHERE visit = ?"
        if known := self._database.value(sql, [visit_id]):
            return int(known)
        with self._database.transaction():
            template, centroid = self._nearest(tag_tree)
            template = self._store(template, centroid.merged(tag_tree))
            self._database.execute(
                "INSERT INTO template_members VALUES (?, ?, ?)",
                [visit_id, template, pack(tag_tree)],
            )
        return template

    def drop_members(self, visit_ids: Collection[str]) -> None:
        sql = f"DELETE FROM template_members WHERE visit {IN_LIST}"
        self._database.execute(sql, [listed(visit_ids)])

    def purge(self) -> None:
        """Recompute each centroid that has lost pages, from those that remain."""
        with self._database.transaction():
            for template in self._database.column(
                """SELECT id FROM templates
                   WHERE pages != (SELECT count(*) FROM template_members WHERE template = id)"""
            ):
                members = "FROM template_members WHERE template = ?"
                sql = f"SELECT shape {members} ORDER BY rowid DESC LIMIT {_REMERGED_PAGES}"
                centroid = Centroid()
                for packed in reversed(self._database.column(sql, [template])):
                    centroid = centroid.merged(unpack(packed, TagTree))
                if pages := self._database.value(f"SELECT count(*) {members}", [template]):
                    self._store(template, replace(centroid, pages=pages))
                else:
                    self._database.execute("DELETE FROM templates WHERE id = ?", [template])

    def clear(self) -> None:
        self._database.execute("DELETE FROM templates")

    def _nearest(self, tag_tree: TagTree) -> tuple[int | None, Centroid]:
        sql = "SELECT template FROM template_prints WHERE print = ? ORDER BY template DESC LIMIT ?"
        votes = Counter(
            template
            for each in fingerprints(tag_tree, _FINGERPRINTS)
            for template in self._database.column(sql, [each, _TEMPLATES_PER_PRINT])
        )
        nearest: tuple[int | None, Centroid] = None, Centroid()
        least = MAX_DISTANCE
        for template, _ in votes.most_common(_COMPARISONS):
            packed = self._database.value("SELECT centroid FROM templates WHERE id = ?", [template])
            centroid = unpack(packed, Centroid)
            if (found := distance(centroid.tag_tree, tag_tree)) < least:
                nearest, least = (template, centroid), found
        return nearest

    def _store(self, template: int | None, centroid: Centroid) -> int:
        stored: int = self._database.value(
            """INSERT INTO templates VALUES (?1, ?2, ?3)
               ON CONFLICT DO UPDATE SET pages = ?2, centroid = ?3 RETURNING id""",
            [template, centroid.pages, pack(centroid)],
        )
        self._database.execute("DELETE FROM template_prints WHERE template = ?", [stored])
        self._database.execute_many(
            "INSERT INTO template_prints VALUES (?, ?)",
            [(each, stored) for each in fingerprints(centroid.tag_tree, _FINGERPRINTS)],
        )
        return stored


class Relations:
    """Counts how often a link in one block of a template led to similar text in another."""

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
        """For each block of the page that a step reached, the share found similar so far (n/N)."""
        return self._database.pairs(
            """SELECT block, 1.0 * relations.alike / relations.compared
               FROM comparisons JOIN relations USING (relation) WHERE visit = ?""",
            [visit_id],
        )
