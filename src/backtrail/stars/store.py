"""Reads and writes stars in the settings."""

from collections import defaultdict
from collections.abc import Collection

from backtrail.ingest.annotations import Annotation, Highlight, Star
from backtrail.page.quotes import TextQuote
from backtrail.page.urls import page_key
from backtrail.store.database import Database, Parameters
from backtrail.store.sql import IN_LIST, from_micros, listed, to_micros


class StarStore:
    """The stars' tables. Every list has the last starred first."""

    def __init__(self, settings: Database) -> None:
        self._settings = settings

    def all(self) -> list[Star]:
        return self._where("true", [])

    def of_pages(self, pages: Collection[str]) -> list[Star]:
        return self._where(f"page {IN_LIST}", [listed(pages)])

    def of_visits(self, visit_ids: Collection[str]) -> list[Star]:
        return self._where(f"visit {IN_LIST}", [listed(visit_ids)])

    def put(self, star: Star) -> None:
        key, annotation = star.visit_id, star.annotation
        times = map(to_micros, (star.visited, star.starred, star.edited))
        with self._settings.transaction():
            self.remove([key])
            self._settings.execute(
                "INSERT INTO stars VALUES (?, ?, ?, ?, ?, ?, ?)",
                [key, star.url, page_key(star.url), *times, annotation.note],
            )
            self._settings.execute_many(
                "INSERT OR IGNORE INTO star_tags VALUES (?, ?)",
                [(key, tag) for tag in annotation.tags],
            )
            self._settings.execute_many(
                "INSERT OR IGNORE INTO highlights VALUES (?, ?, ?, ?, ?)",
                [
                    (key, h.selector.exact, h.selector.prefix, h.selector.suffix, h.comment)
                    for h in annotation.highlights
                ],
            )

    def remove(self, visit_ids: Collection[str]) -> None:
        self._settings.execute(f"DELETE FROM stars WHERE visit {IN_LIST}", [listed(visit_ids)])

    def _where(self, condition: str, parameters: Parameters) -> list[Star]:
        chosen = f"visit IN (SELECT visit FROM stars WHERE {condition})"
        tags, highlights = defaultdict(list), defaultdict(list)
        with self._settings.transaction():
            for visit, tag in self._settings.rows(
                f"SELECT visit, tag FROM star_tags WHERE {chosen}", parameters
            ):
                tags[visit].append(tag)
            for visit, *selector, comment in self._settings.rows(
                f"SELECT * FROM highlights WHERE {chosen} ORDER BY rowid", parameters
            ):
                highlights[visit].append(Highlight(TextQuote(*selector), comment))
            rows = self._settings.rows(
                f"""SELECT visit, url, note, visited, starred, edited FROM stars
                    WHERE {condition} ORDER BY starred DESC, visit""",
                parameters,
            )
        stars = []
        for visit, url, note, *times in rows:
            visited, starred, edited = map(from_micros, times)
            in_order = tuple(sorted(tags[visit], key=str.casefold))
            annotation = Annotation(in_order, note, tuple(highlights[visit]))
            stars.append(Star(visit, url, visited, starred, edited, annotation))
        return stars
