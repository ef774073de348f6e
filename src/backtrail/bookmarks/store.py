"""Stores bookmarks in the settings file, where they outlast a rebuild."""

import secrets
import unicodedata
from datetime import UTC, datetime, timedelta

from backtrail.bookmarks.interface import Bookmark, Example, FollowedPage
from backtrail.bookmarks.method.example_features import ExampleFeatures
from backtrail.errors import NotArchivedError, UsageError
from backtrail.page.urls import page_key
from backtrail.store.database import Database
from backtrail.store.sql import IN_LIST, listed

MAX_NAME_LENGTH = 100


class BookmarkStore:
    def __init__(self, settings: Database) -> None:
        self._settings = settings
        self.transaction = settings.transaction

    def all(self) -> list[Bookmark]:
        with self.transaction():
            ids = self._settings.column("SELECT id FROM bookmarks ORDER BY folded")
            return [self.by_id(each) for each in ids]

    def by_id(self, bookmark_id: int) -> Bookmark:
        rows = self._settings.rows
        # As text, since an address may hold a number too large for SQLite.
        for row in rows("SELECT * FROM bookmarks WHERE id = ?", [str(bookmark_id)]):
            examples = rows(
                """SELECT id, visit, url, time, selector, is_mistake FROM bookmark_examples
                   WHERE bookmark = ? ORDER BY id""",
                [bookmark_id],
            )
            sites = rows(
                """SELECT url, reached, tried, problem, seen, seen_before FROM bookmark_sites
                   WHERE bookmark = ? ORDER BY rowid""",
                [bookmark_id],
            )
            return Bookmark(
                bookmark_id,
                row["name"],
                row["feed_secret"],
                timedelta(seconds=row["seconds"]) if row["seconds"] else None,
                [
                    Example(number, visit, url, datetime.fromisoformat(time), css, bool(is_mistake))
                    for number, visit, url, time, css, is_mistake in examples
                ],
                [
                    FollowedPage(url, reached, tried and datetime.fromisoformat(tried), *rest)
                    for url, reached, tried, *rest in sites
                ],
            )
        raise NotArchivedError("There is no such bookmark.")

    def named(self, name: str) -> Bookmark:
        if bookmark_id := self._id_of(name):
            return self.by_id(bookmark_id)
        raise NotArchivedError(f"There is no bookmark called {name!r}.")

    def named_or_new(self, name: str) -> Bookmark:
        name = tidy_name(name)
        if not self._id_of(name):
            self._settings.execute(
                "INSERT OR IGNORE INTO bookmarks (name, folded, feed_secret) VALUES (?, ?, ?)",
                [name, name.casefold(), secrets.token_urlsafe()],
            )
        return self.named(name)

    def rename(self, bookmark: Bookmark, name: str) -> None:
        name = tidy_name(name)
        with self.transaction():
            if self._id_of(name) not in (None, bookmark.id):
                raise UsageError(f"There is already a bookmark called {name!r}.")
            sql = "UPDATE bookmarks SET name = ?, folded = ? WHERE id = ?"
            self._settings.execute(sql, [name, name.casefold(), bookmark.id])

    def renew_feed(self, bookmark: Bookmark) -> None:
        sql = "UPDATE bookmarks SET feed_secret = ? WHERE id = ?"
        self._settings.execute(sql, [secrets.token_urlsafe(), bookmark.id])

    def schedule(self, bookmark: Bookmark, every: timedelta | None) -> None:
        sql = "UPDATE bookmarks SET seconds = ? WHERE id = ?"
        self._settings.execute(sql, [every.total_seconds() if every else None, bookmark.id])

    def delete(self, bookmark: Bookmark) -> None:
        self._settings.execute("DELETE FROM bookmarks WHERE id = ?", [bookmark.id])

    def add_example(self, bookmark: Bookmark, example: Example, features: ExampleFeatures) -> None:
        """Insert an example, under a new id."""
        origin = example.visit, example.url, example.time.isoformat()
        self._settings.execute(
            "INSERT INTO bookmark_examples VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
            [bookmark.id, *origin, example.selector, example.is_mistake, features.to_json()],
        )

    def features(self, example: Example) -> ExampleFeatures | None:
        """What was learned from an example; None if it has been removed."""
        sql = "SELECT sketch FROM bookmark_examples WHERE id = ?"
        stored = self._settings.value(sql, [example.id])
        return ExampleFeatures.from_json(stored) if stored else None

    def remove_example(self, example: Example) -> None:
        self._settings.execute("DELETE FROM bookmark_examples WHERE id = ?", [example.id])

    def follow(self, bookmark: Bookmark, url: str, reached: str) -> None:
        followed = {page_key(site.reached) for site in self.by_id(bookmark.id).sites}
        if page_key(reached) not in followed:
            self._settings.execute(
                "INSERT OR IGNORE INTO bookmark_sites (bookmark, page, url, reached) "
                "VALUES (?, ?, ?, ?)",
                [bookmark.id, page_key(url), url, reached],
            )

    def unfollow(self, bookmark: Bookmark, site: FollowedPage) -> None:
        sql = "DELETE FROM bookmark_sites WHERE bookmark = ? AND url = ?"
        self._settings.execute(sql, [bookmark.id, site.url])

    def drop_redirect(self, bookmark: Bookmark, site: FollowedPage) -> None:
        sql = "UPDATE bookmark_sites SET reached = url, problem = '' WHERE bookmark = ? AND url = ?"
        self._settings.execute(sql, [bookmark.id, site.url])

    def note_refresh(self, urls: list[str], reached: str | None, problem: str) -> None:
        """Record a refresh's time and outcome, for every bookmark that follows these addresses."""
        self._settings.execute(
            f"""UPDATE bookmark_sites SET tried = ?, problem = ?, reached = coalesce(?, reached)
                WHERE url {IN_LIST}""",
            [datetime.now(UTC).isoformat(), problem, reached, listed(urls)],
        )

    def note_seen(self, bookmark: Bookmark, site: FollowedPage, visit_id: str) -> None:
        self._settings.execute(
            """UPDATE bookmark_sites SET seen_before = seen, seen = ?1
               WHERE bookmark = ?2 AND url = ?3 AND seen != ?1""",
            [visit_id, bookmark.id, site.url],
        )

    def _id_of(self, name: str) -> int | None:
        sql = "SELECT id FROM bookmarks WHERE folded = ?"
        found: int | None = self._settings.value(sql, [tidy_name(name).casefold()])
        return found


def tidy_name(name: str) -> str:
    name = unicodedata.normalize("NFC", " ".join(name.split()))
    has_controls = any(unicodedata.category(each) in ("Cc", "Cs") for each in name)
    if has_controls or not 0 < len(name) <= MAX_NAME_LENGTH:
        raise UsageError(f"A bookmark needs a name of 1 to {MAX_NAME_LENGTH} printable characters.")
    return name
