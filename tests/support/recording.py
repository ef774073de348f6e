"""A browser in outline, as either recorder reports it to the intake."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from backtrail.forget.service import Forgetting
from backtrail.page.urls import origin_of, root_of
from backtrail.replay.matching import Matcher
from backtrail.store.exchange import make_id
from backtrail.store.selection import Selection
from tests.support.exchanges import exchange, page

SIGN_IN = {"title": "Log in", "markup": "<form><input name=user><input type=password></form>"}
_TYPES = {
    "image": "image/png",
    "empty": "application/json",
    "script": "text/javascript",
    "style": "text/css",
    "iframe": "text/html",
    "document": "application/zip",
}

by_either_recorder = pytest.mark.parametrize("recorder", ["extension", "proxy"])


class Browser:
    def __init__(self, backtrail, recorder):
        self.backtrail = backtrail
        self.knows_tabs = recorder == "extension"
        self._ahead = timedelta()

    def now(self):
        return datetime.now(UTC) + self._ahead

    def wait(self, seconds):
        self._ahead += timedelta(seconds=seconds)

    def open(self, url, text="Some text", *, policy="", came_from=None, **rest):
        tab = Tab(self, url, policy)
        request = {"Sec-Fetch-Dest": "document"}
        if came_from:
            request |= came_from.headers_for(url)
        headers = {"Referrer-Policy": policy} if policy else {}
        document = page(url, text, request=request, headers=headers, **rest)
        tab.visit = tab.send(document, is_visit=True).capture
        return tab

    def forget(self, **selectors):
        forgetting = self.backtrail.get(Forgetting)
        preview = forgetting.preview(Selection(**selectors))
        forgetting.forget(preview.token)
        return preview


class Tab:
    def __init__(self, browser, url, policy):
        self.browser, self.url, self.policy = browser, url, policy
        self.id = make_id(url, browser.now().isoformat())
        self.visit = None

    def headers_for(self, url):
        if origin_of(url) == origin_of(self.url):
            referrer = {} if self.policy == "no-referrer" else {"Referer": self.url}
            return {"Sec-Fetch-Site": "same-origin", **referrer}
        referrer = {} if self.policy else {"Referer": root_of(self.url)}
        return {"Sec-Fetch-Site": "cross-site", **referrer}

    def load(self, url, purpose="image", body=None, **rest):
        """Whether it was stored. The body is the address, unless one is given."""
        request = {"Sec-Fetch-Dest": purpose, **self.headers_for(url)}
        rest.setdefault("type", _TYPES[purpose])
        return not self.send(exchange(url, body or url, request=request, **rest)).dropped

    def use_cached(self, url, purpose):
        """The proxy hears nothing of it. The extension sends a copy if the archive has none."""
        if self.browser.knows_tabs:
            intake = self.browser.backtrail.intake
            for lacking in intake.admit_cached(self.id, self.url, [url], self.browser.now()):
                self.load(lacking, purpose)

    def send(self, sent, is_visit=False):
        sent = replace(sent, time=self.browser.now())
        if self.browser.knows_tabs:
            sent = replace(sent, visit=self.id, page_url=self.url, is_visit=is_visit)
        return self.browser.backtrail.intake.admit(sent)

    def replays(self, url, backtrail=None):
        archive = (backtrail or self.browser.backtrail).archive
        visit = archive.catalog.visit(self.visit.id)
        found = Matcher(archive, visit).find("GET", url, destination="empty")
        return bool(found and archive.read(found.id).body)
