"""Tabs, pauses, rules and forgets in random order leak nothing and damage nothing."""

import itertools
import random
import shutil

import pytest

from backtrail.forget.service import Forgetting
from backtrail.ingest.privacy.rules import Action
from backtrail.page.urls import host_of, root_of
from backtrail.rules.service import Rules
from backtrail.search.service import Searcher
from backtrail.upkeep.service import Upkeep
from tests.support.recording import SIGN_IN, Browser, by_either_recorder
from tests.support.service import opened, traces

SITES = ["https://a.test", "https://b.test", "https://hiding.test"]
STEPS = 120


class Session:
    """Acts at random, and keeps its own account of what must be on disk and what must not.

    The proxy cannot tell two tabs of one site apart. So by proxy it forgets whole sites, and a
    kept page is owed only what its markup names.
    """

    def __init__(self, browser, seed):
        self.browser, self.policy = browser, browser.backtrail.policy
        self.random = random.Random(seed)
        self.marks = (f"qzx{number:04}" for number in itertools.count())
        self.tabs, self.cache = [], set()
        self.marks_of = {}  # every tab's
        self.owed = {}  # to each kept tab
        self.silenced = set()  # kept tabs that record no more
        self.banned = set()

    def step(self):
        weights = {self.open: 8, self.load: 14, self.close: 1, self.wait: 3}
        weights |= {self.pause: 4 if self.policy.paused_until else 1, self.skip: 0.6}
        weights |= {self.forget: 0.6}
        (action,) = self.random.choices(list(weights), list(weights.values()))
        action() if self.tabs else self.open()

    def open(self):
        site, mark = self.random.choice(SITES), next(self.marks)
        kind = self.random.choice(["story"] * 4 + ["checkout/payment", "enter"])
        photo, style = f"https://cdn.test/{mark}.png", f"{site}/site.css"
        ordinary = {"markup": f"<link rel=stylesheet href={style}><img src={photo}>"}
        tab = self.browser.open(
            f"{site}/{kind}/{len(self.marks_of)}/{mark}",
            "" if kind == "enter" else mark,
            policy=self.random.choice(["no-referrer", "same-origin"]) if "hiding" in site else "",
            came_from=self.random.choice([None, *self.tabs]),
            **(SIGN_IN if kind == "enter" else ordinary),
        )
        self.tabs.append(tab)
        self.marks_of[tab] = {mark}
        if kind == "story" and not self.policy.paused_until:
            self.owed[tab] = {photo, style}
        else:
            self.banned.add(mark)
        if kind != "enter":
            tab.load(photo)
            if style in self.cache:
                tab.use_cached(style, "style")
            elif tab.load(style, "style") or self.browser.knows_tabs:
                self.cache.add(style)  # the proxy lets only what it records be cached

    def load(self):
        tab, mark = self.random.choice(self.tabs), next(self.marks)
        url = self.random.choice([root_of(tab.url), "https://api.test/"]) + mark
        tab.load(url, self.random.choice(["empty", "image"]))
        self.marks_of[tab].add(mark)
        if self.policy.paused_until or tab not in self.owed:
            self.banned.add(mark)
            self.silenced.add(tab)
        elif self.browser.knows_tabs:
            (self.banned.add(mark) if tab in self.silenced else self.owed[tab].add(url))

    def close(self):
        self.tabs.remove(self.random.choice(self.tabs))

    def wait(self):
        self.browser.wait(self.random.choice([1, 31, 300, 4 * 3600]))

    def pause(self):
        self.policy.resume() if self.policy.paused_until else self.policy.pause()

    def skip(self):
        tab, backtrail = self.random.choice(self.tabs), self.browser.backtrail
        rule = backtrail.get(Rules).add(tab.url.rpartition("/")[0], Action.SKIP)
        if self.browser.knows_tabs:
            backtrail.get(Forgetting).forget(backtrail.get(Rules).preview_erasing(rule).token)
            self.ban([tab])
        else:
            self.forget(tab)

    def forget(self, tab=None):
        tab = tab or self.random.choice(list(self.marks_of))
        if self.browser.knows_tabs and self.random.random() < 0.7:
            self.browser.forget(url=tab.url)
            self.ban([tab])
        else:
            self.browser.forget(site=host_of(tab.url))
            self.ban(each for each in self.marks_of if root_of(each.url) == root_of(tab.url))
        if not self.browser.knows_tabs:
            self.cache.clear()

    def ban(self, tabs):
        for tab in tabs:
            self.banned |= self.marks_of[tab]
            self.owed.pop(tab, None)

    def check(self, backtrail):
        backtrail.get(Searcher).settle()
        catalog = backtrail.archive.catalog
        stored = catalog.captures([capture_id for capture_id, _, _ in catalog.addresses()])
        named = [f"{each.url} from {each.referrer}" for each in stored]
        assert [line for line in named if any(mark in line for mark in self.banned)] == []
        assert traces(backtrail.home.path, *self.banned) == []
        for tab, urls in self.owed.items():
            assert {url for url in urls if not tab.replays(url, backtrail)} == set(), tab.url
        assert backtrail.get(Upkeep).check().faults == []


@by_either_recorder
@pytest.mark.parametrize("seed", range(2))
def test_no_excluded_page_is_on_disk_and_no_kept_page_is_damaged(home, recorder, seed):
    with opened(home) as backtrail:
        session = Session(Browser(backtrail, recorder), seed)
        for _ in range(STEPS):
            session.step()
        assert session.owed
        session.check(backtrail)
    shutil.rmtree(home.derived)
    with opened(home) as backtrail:
        session.check(backtrail)
