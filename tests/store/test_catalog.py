"""Look-ups about one site, page or period, whose work must not grow with the archive."""

import sqlite3
from contextlib import closing

import pytest

from backtrail.capture.importers.history import history_visit
from backtrail.store.archive import Archive
from backtrail.store.exchange import Source
from tests.support.exchanges import at, page

URLS = ["https://a.test/one", "https://sub.a.test/two"]
LOOK_UPS = {
    "addresses": lambda archive: [*archive.catalog.addresses(lambda host: "a.test" in host)],
    "subdomains": lambda archive: archive.catalog.captures_on(
        "a.test", None, None, subdomains=True
    ),
    "oldest": lambda archive: archive.catalog.cutoff_for_size(1),
    "history": lambda archive: archive.visit_lists.only_in_history(),
}


@pytest.fixture
def archive(tmp_path):
    with closing(Archive(tmp_path, b"key", writable=True)) as archive:
        for time, url in enumerate([*URLS, "https://other.test/"]):
            archive.add(page(url, url, time=time, source=Source.IMPORTED))
        for time, url in enumerate([URLS[0], "https://gone.test/", "https://gone.test/"], 3):
            archive.add(history_visit(url, at(time), "Title"))
        yield archive


@pytest.mark.parametrize("name", LOOK_UPS)
def test_other_visits_add_no_work(archive, name):
    def answer_and_steps():
        steps = []
        archive.database._connection.set_progress_handler(lambda: steps.append(1), 1)
        return LOOK_UPS[name](archive), len(steps)

    answer, before = answer_and_steps()
    for number in range(100):
        archive.add(page(f"https://other.test/{number}", "text", time=10 + number))
    same, after = answer_and_steps()
    assert answer
    assert same == answer
    assert after < before + 100


def test_only_the_wanted_hosts_addresses_are_given(archive):
    assert {url for _, url, _ in LOOK_UPS["addresses"](archive)} == set(URLS)
    assert len([*archive.catalog.addresses()]) == 6


def test_a_page_with_a_copy_is_not_only_in_history(archive):
    (visit,) = archive.visit_lists.only_in_history()
    assert (visit.url, visit.time) == ("https://gone.test/", at(5))


def test_an_origins_visits_come_nearest_first_and_earlier_before_later(archive):
    for time in (40, 10, 20, 31):
        archive.add(page(f"https://near.test/{time}", "text", time=time))
    archive.add(history_visit("https://near.test/line", at(29), "Title"))
    found = archive.catalog.visits_at("https://near.test", at(30), 3)
    assert [visit.time for visit in found] == [at(20), at(10), at(31)]


def test_the_oldest_captures_hold_a_size(archive):
    catalog = archive.catalog
    sizes = {host: size for host, size, _ in catalog.use_by_host()}
    first, second_size = catalog.nearest_visit(URLS[0]), sizes["sub.a.test"]
    assert catalog.cutoff_for_size(0) is None
    assert catalog.cutoff_for_size(1) == at(0)
    assert catalog.cutoff_for_size(second_size, but=[first.id]) == at(1)
    assert catalog.cutoff_for_size(second_size + 1, but=[first.id]) == at(2)
    assert catalog.cutoff_for_size(10**9) == at(5)


def test_looking_up_events_is_planned_once(archive):
    planned = []
    archive.database._connection.set_authorizer(lambda *_: planned.append(1) or sqlite3.SQLITE_OK)
    archive.catalog.events("a" * 32, "layout")
    assert planned
    planned.clear()
    archive.catalog.events("b" * 32, "snapshot")
    assert not planned
