"""A refused frame takes what was loaded within it, in whatever order that is heard."""

import base64
import itertools
import random
import shutil
from contextlib import ExitStack

import pytest

from backtrail.capture.extension.retractions import Retractions
from backtrail.capture.extension.service import Extension
from backtrail.search.service import Searcher
from backtrail.upkeep.service import Upkeep
from tests.capture.extension.test_service import (
    MESSAGE,
    URL,
    at,
    colour_of,
    route,
    screenshot,
    snapshot,
    view,
)
from tests.support.service import found_urls, opened, traces
from tests.support.tabs import urls_needed_by

SIGN_IN = "<h1>Sign in</h1><input type=password>"
FRAME = "https://widget.example/box"
TICKS = itertools.count()
TYPES = {"image": "image/png", "iframe": "text/html", "style": "text/css", "empty": "text/json"}


def exchange(url, destination="image", body=""):
    headers = [["Content-Type", TYPES[destination]]]
    body = base64.b64encode((body or url).encode())
    return view(url, 1) | {"destination": destination, "response_headers": headers, "body": body}


def send_files(backtrail, shown, within, exchanges=(), cached=()):
    """As the extension does, it then sends those that the archive lacks."""
    files = {"kind": "files", "within": within, "exchanges": exchanges, "cached": cached}
    message = MESSAGE.validate_python(files | {"view": shown, "time": at(30)})
    if lacking := backtrail.get(Extension).inbox.receive(message).lacking:
        read = {"time": at(2 + next(TICKS) / 1000)}
        send_files(backtrail, shown, within, [exchange(url) | read for url in lacking])


def send_frame(backtrail, shown, within, html):
    frame = {"url": f"{FRAME}?backtrail-frame={len(html)}", "html": html, "within": within}
    snapshot(backtrail, shown, "A column", after=2, frames=[frame | {"names": within[:1]}])


def settle(backtrail):
    backtrail.get(Extension).inbox.retractions.finish()
    backtrail.get(Searcher).settle()


def test_a_frame_that_is_drawn_late_takes_its_text_and_the_screenshot_along(backtrail):
    snapshot(backtrail, view(), "A column")
    send_frame(backtrail, view(), [FRAME], "<p>Welcome back, qzxreader</p>")
    screenshot(backtrail, view(), "red", within=[FRAME])
    settle(backtrail)
    (visit,) = backtrail.archive.catalog.all_visits()
    assert (found_urls(backtrail, "qzxreader"), colour_of(backtrail, visit)) == ([URL], (1, 0, 0))
    send_frame(backtrail, view(), [FRAME], SIGN_IN)
    screenshot(backtrail, view(), "blue", within=[FRAME])
    settle(backtrail)
    assert (found_urls(backtrail, "column"), colour_of(backtrail, visit)) == ([URL], None)
    assert traces(backtrail.home.path, "qzxreader", "urn:screenshot") == []
    assert snapshot(backtrail, view(opened=20), "The column, reloaded") == ""


def test_a_redirect_goes_with_the_frame_that_it_led_to(backtrail):
    start = "https://widget.example/qzxstart"
    moved = exchange(start, "iframe") | {"status": 302, "response_headers": [["Location", FRAME]]}
    snapshot(backtrail, view(), "A column")
    send_files(backtrail, view(), [start], [moved])
    assert traces(backtrail.home.path, "qzxstart")
    send_files(backtrail, view(), [FRAME], [exchange(FRAME, "iframe", SIGN_IN)])
    settle(backtrail)
    assert traces(backtrail.home.path, "qzxstart") == []


def test_an_erasure_that_was_cut_off_is_done_at_the_next_start(home, monkeypatch):
    with opened(home) as backtrail, monkeypatch.context() as patch:
        patch.setattr(Retractions, "_erase", lambda *_: None)
        snapshot(backtrail, view(), "A column")
        send_files(backtrail, view(), [FRAME], [exchange("https://cdn.example/qzxcaptcha")])
        send_frame(backtrail, view(), [FRAME], SIGN_IN)
        settle(backtrail)
    assert traces(home.path, "qzxcaptcha")
    with opened(home) as backtrail, backtrail.get(Extension).running():
        pass
    assert traces(home.path, "qzxcaptcha") == []


class Tab:
    """A page and its route, with frames inside each other. Some are sign-in forms in the end."""

    def __init__(self, chance, number):
        self.views = [view(f"{URL}/{number}", number)]
        self.views.append(route(f"{URL}/{number}/more", number + 10, self.views[0]))
        self.steps, self.owed, self.banned = [], [], set()
        frames = [([], False)]
        for index in range(6):
            around, is_inside_refused = chance.choice(frames)
            name = chance.choice([f"{FRAME}/{index}", f"#{index}"])
            refuses = chance.random() < 0.4
            frames.append(([name, *around], refuses or is_inside_refused))
            if refuses and name.startswith(FRAME) and chance.random() < 0.5:
                document = [exchange(name, "iframe", SIGN_IN)]
                self.steps.append((send_files, self.views[0], [name, *around], document))
            elif refuses:
                self.steps.append((send_frame, chance.choice(self.views), [name, *around], SIGN_IN))
        for index, (within, is_refused) in enumerate(frames):
            self.load(chance, f"qzx{number}own{index}", within, is_refused)

    def load(self, chance, mark, within, is_refused):
        shown, shared = chance.choice(self.views), f"qzxshared{chance.randrange(6)}"
        photo, sheet, data = (f"https://cdn.example/{mark}.{kind}" for kind in ("png", "css", "js"))
        common = f"https://cdn.example/{shared}.png"
        files = [exchange(photo), exchange(sheet, "style", f"p {{ background: url({photo}) }}")]
        self.steps += [
            (send_files, shown, within, files),
            (send_files, shown, within, [exchange(data, "empty")]),
            (send_files, shown, within, [], [common]),
        ]
        if within:
            self.steps.append(
                (send_frame, shown, within, f"<p>Text of {mark}</p><img src={photo}>")
            )
        if is_refused:
            self.banned |= {mark, shared}
        else:
            self.owed += [(shown, url) for url in (photo, sheet, data, common)]


@pytest.mark.parametrize("seed", range(2))
def test_in_any_order_and_across_restarts_nothing_leaks_and_nothing_is_lost(home, seed):
    chance = random.Random(seed)
    tabs = [Tab(chance, number) for number in range(2)]
    steps = [step for tab in tabs for step in tab.steps]
    owed = [each for tab in tabs for each in tab.owed]
    banned = {mark for tab in tabs for mark in tab.banned if not any(mark in u for _, u in owed)}
    assert len(banned) >= 3
    chance.shuffle(steps)
    restart = chance.randrange(len(steps))
    with ExitStack() as running:
        backtrail = running.enter_context(opened(home))
        for shown in (each for tab in tabs for each in tab.views):
            snapshot(backtrail, shown, "A column", navigation={})
        for number, (send, *arguments) in enumerate(steps):
            if number == restart:
                settle(backtrail)
                running.close()
                shutil.rmtree(home.derived)
                backtrail = running.enter_context(opened(home))
            send(backtrail, *arguments)
        settle(backtrail)
        assert [mark for mark in sorted(banned) if traces(home.path, mark)] == []
        for shown, url in owed:
            (visit,) = backtrail.archive.catalog.visits_of(shown["url"])
            assert url in urls_needed_by(backtrail, visit.id)
        assert backtrail.get(Upkeep).check().faults == []
