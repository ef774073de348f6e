"""Which open pages are left out, kept across restarts."""

from contextlib import suppress
from datetime import datetime, timedelta

from backtrail.errors import BacktrailError
from backtrail.store.exclusions import Exclusion, Exclusions, Kind
from backtrail.store.sql import from_micros, to_micros

_REFRESH = timedelta(days=1)


class LeftOut:
    def __init__(self, exclusions: Exclusions) -> None:
        self._exclusions = exclusions
        exclusions.drop_lapsed()  # or a route that is never reloaded would stay out for good
        self._known = {each.subject: each for each in exclusions.find(Kind.LEFT_OUT)}

    def seen(self, place: str) -> datetime | None:
        """When a page or origin was known to be left out, if it still is."""
        known = self._known.get(self._subject(place)) if self._known else None
        return from_micros(known.last) if known else None

    def set(self, place: str, since: datetime | None) -> None:
        """Leave a page or origin out from then on, or with None, record it again."""
        seen = self.seen(place)
        if since == seen or (since and seen and since - seen <= _REFRESH):
            return
        subject = self._subject(place)
        old = [self._known.pop(subject)] if seen else []
        new = (
            [Exclusion(Kind.LEFT_OUT, subject, to_micros(since), to_micros(since))] if since else []
        )
        self._known.update((subject, each) for each in new)
        with suppress(BacktrailError):  # a full disk must not stop the judging
            self._exclusions.replace(old, new)

    def _subject(self, place: str) -> str:
        return self._exclusions.subject(Kind.LEFT_OUT, place)
