"""Expiry is no forget: what it erased comes back once the limit is lifted."""

from datetime import UTC, datetime

import pytest

from backtrail.capture.importers.service import Importer
from backtrail.forget.interface import Expiry
from backtrail.forget.service import Forgetting
from backtrail.store.exclusions import Kind
from backtrail.store.selection import Selection
from backtrail.upkeep.service import Upkeep
from tests.support.exchanges import NOON, page
from tests.support.service import browse, found_urls, run, write_warc

TODAY = (datetime.now(UTC) - NOON).total_seconds() - 3600
OLD, NEW, REGRETTED = (f"https://{name}.example/" for name in ("old", "new", "regretted"))


@pytest.fixture
def crawl(tmp_path):
    times = {OLD: TODAY - 90 * 86400, REGRETTED: TODAY - 90 * 86400, NEW: TODAY}
    pages = (page(url, f"Heron at {url}", time=time) for url, time in times.items())
    return write_warc(tmp_path / "crawl.warc.gz", *pages)


def test_what_expired_imports_again_once_the_limit_is_lifted_but_no_forget(backtrail, crawl):
    forgetting, importer = backtrail.get(Forgetting), backtrail.get(Importer)
    importer.import_files([crawl])
    forgetting.forget(forgetting.preview(Selection(url=REGRETTED)).token)
    tombstones = backtrail.exclusions.find(Kind.TOMBSTONE)
    forgetting.set_expiry(Expiry(days=30))
    forgetting.expire()
    assert backtrail.exclusions.find(Kind.TOMBSTONE) == tombstones

    forgetting.set_expiry(Expiry(days=20))
    dropped = importer.import_files([crawl]).dropped
    assert dropped == {"past the expiry limit": 1, "forgotten earlier": 1}

    forgetting.set_expiry(Expiry())
    assert importer.import_files([crawl]).visits == 1
    backtrail.get(Upkeep).start_over()
    browse(backtrail)
    assert sorted(found_urls(backtrail, "heron")) == [NEW, OLD]


def test_an_import_says_first_what_will_not_be_kept_and_counts_what_is(home, crawl):
    run(home, "expiry", "--days", 30)
    done = run(home, "import", crawl)
    assert done.err.startswith("Expiry is on: visits older than 30 days are not kept")
    assert done.out.splitlines() == [
        "Imported 1 visit in 1 record.",
        "Dropped 2 records: past the expiry limit.",
    ]


def test_the_import_page_says_so_too(app):
    assert "Expiry is on" not in app.page("/past").text()
    app.backtrail.get(Forgetting).set_expiry(Expiry(quota=10**12))
    assert "Expiry is on: visits beyond 1.0 TB" in app.page("/past").text()


@pytest.mark.parametrize(
    ("stored", "typed"),
    [
        ("https://www.a.example/b", "https://a.example/b"),
        ("https://www.a.example/b?c=1", "https://a.example/b/?c=1"),
        ("https://a.example/b/", "https://www.a.example/b"),
    ],
)
def test_a_page_is_found_however_it_is_typed(backtrail, stored, typed):
    browse(backtrail, page(stored, "Heron"))
    preview = backtrail.get(Forgetting).preview(Selection(url=typed))
    assert [each.url for each in preview.pages] == [stored]
