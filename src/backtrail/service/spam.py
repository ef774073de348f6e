"""The spam gate, as the rest of Backtrail sees it."""

from backtrail.archive.exchange import Headers
from backtrail.page.urls import host_of
from backtrail.service.core import Core


class Spam:
    def __init__(self, core: Core) -> None:
        self._settings = core.settings
        self._settings.define(
            "CREATE TABLE IF NOT EXISTS spam_marks (host TEXT PRIMARY KEY, spam INTEGER NOT NULL)"
        )
        core.eraser.on_erase(
            lambda erasure: self._settings.execute_many(
                "DELETE FROM spam_marks WHERE host = ?", [[host] for host in erasure.hosts]
            )
        )

    def check(self, url: str, ip: str, headers: Headers) -> str:
        """Why a page with this head must not be loaded; empty if it may."""
        marked = self._settings.value("SELECT spam FROM spam_marks WHERE host = ?", [host_of(url)])
        return "you marked this site as spam" if marked else ""

    def mark(self, url: str, is_spam: bool) -> None:
        self._settings.execute(
            "INSERT OR REPLACE INTO spam_marks VALUES (?, ?)", [host_of(url), is_spam]
        )
