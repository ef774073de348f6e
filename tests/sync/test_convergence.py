"""Three homes browse, edit, forget and die at random, while their files travel badly."""

import os
import threading
from contextlib import contextmanager, suppress
from random import Random

import pytest

from backtrail.ingest.privacy.rules import Action
from backtrail.rules.service import Rules
from backtrail.stars.service import Stars
from backtrail.store.database import Database
from backtrail.sync import sending, state_files
from backtrail.sync.targets import Bucket, Folder
from tests.support.service import traces
from tests.support.syncing import Carrier

# More can be tried with BACKTRAIL_TEST_SEEDS=100.
SEEDS = range(int(os.environ.get("BACKTRAIL_TEST_SEEDS", 2)))
STEPS = 60


class Killed(BaseException):
    pass


@contextmanager
def dying(computer, writes, monkeypatch):
    """Ends what runs within at a write to the target or a database, and opens the home anew."""
    thread = threading.current_thread()

    def counted(write):
        def wrapper(*args, **kwargs):
            nonlocal writes
            if threading.current_thread() is thread and (writes := writes - 1) < 0:
                raise Killed
            return write(*args, **kwargs)

        return wrapper

    with monkeypatch.context() as patch, suppress(Killed):
        for owner in (Folder, Bucket):
            for name in ("write", "delete"):
                patch.setattr(owner, name, counted(getattr(owner, name)))
        for name in ("execute", "execute_many"):
            patch.setattr(Database, name, counted(getattr(Database, name)))
        yield
    if writes < 0:
        computer.restart()


@pytest.mark.parametrize("seed", SEEDS)
def test_three_homes_converge(computer, target, seed, tmp_path, monkeypatch):
    chance = Random(f"{seed} {bool(target[1])}")
    monkeypatch.setattr(sending, "_FAN_IN", 3)
    monkeypatch.setattr(state_files, "_MOST_FILES", 6)
    # With a bucket they all see the same files. With folders, each has a copy.
    folders = [] if target[1] else [tmp_path / f"target-{name}" for name in "abc"]
    carrier, homes = Carrier(folders, chance), []
    for name, folder in zip("abc", folders or [None] * 3, strict=True):
        homes.append(computer(name, at=folder))
        carrier.deliver()
    pages, notes, forgotten = {}, {}, []

    for step in range(STEPS):
        home = chance.choice(homes)
        held = home.urls()
        action = chance.choice(
            ["browse"] * 4 + ["sync"] * 4 + ["note", "note", "rule", "forget", "kill", "kill"]
        )
        if step == STEPS // 2:
            home, action = max(homes, key=lambda each: len(each.urls())), "forget"
            held = home.urls()
        if action == "browse" or not held:
            marker = f"zq{step}marker"
            url = f"https://site{chance.randrange(3)}.test/{marker}"
            home.browse(url, marker, referrer=chance.choice([None, *held]))
            pages[url] = marker
        elif action == "note":
            url = chance.choice(held)
            notes.setdefault(url, []).append(f"Note {step} on {pages[url]}")
            home.star(url, note=notes[url][-1], tags=(f"tag{step % 3}",))
        elif action == "rule":
            home.core.get(Rules).add(f"other{step % 2}.test", chance.choice(list(Action)))
        elif action == "forget":
            forgotten.append(url := chance.choice(held))
            home.forget(**chance.choice([{"url": url}, {"query": pages[url]}]))
        else:
            with dying(home, chance.randrange(40) if action == "kill" else 10**9, monkeypatch):
                home.sync()
        carrier.deliver(share=0.4)

    for _ in range(6):
        for home in homes:
            carrier.deliver()
            home.sync()
    carrier.deliver()
    before = [home.files.files() for home in homes]
    assert [home.sync().problems for home in homes] == [[]] * 3
    assert [home.files.files() for home in homes] == before
    homes.append(computer("newcomer", at=folders[0] if folders else None))
    kept, markers = sorted(pages.keys() - forgotten), [pages[url] for url in forgotten]
    assert kept and markers
    for home in homes:
        assert home.urls() == kept
        assert home.authored() == homes[0].authored()
        for url in kept:
            home.assert_whole(url, pages[url])
        stars = {star.url: star.note.split("\n") for star in home.core.get(Stars).listed()}
        assert {url: sorted(filter(None, lines)) for url, lines in stars.items()} == {
            url: sorted(lines) for url, lines in notes.items() if url in kept
        }
        assert traces(home.home.path, *markers) == []
        assert traces(home.decrypted(tmp_path / "plain"), *markers) == []
