"""What was stored before bodies were redacted can be cleaned."""

import gzip

import pytest
from playwright.sync_api import expect

from backtrail.store.bodies import decoded_body
from backtrail.upkeep.cleaning import Cleaning
from backtrail.upkeep.interface import CleaningReport
from backtrail.upkeep.service import Upkeep
from tests.support.app import served_app
from tests.support.exchanges import exchange, page
from tests.support.service import browse, found_urls, make_home, opened, traces

TOKEN, LINK, CODE = "s3cr3tXk9Qv27LmPz8Rw", "Zx81kQp02mVb77TtRw4a", "7f3a9-c41d"
CARD = "4539578763621486"
FORM = f'<title>Form</title><p>Otters swim.<input type=hidden name=csrf_token value="{TOKEN}">'


def as_first_released(home):
    """Records that never met the intake, in a home that has not been asked yet."""
    packed = {"headers": {"Content-Encoding": "gzip"}}
    codes = "".join(f"<li>{CODE}{number}" for number in range(6))
    with opened(home) as backtrail:
        for each in (
            *(
                exchange("https://a.test/", gzip.compress(FORM.encode(), mtime=0), time=n, **packed)
                for n in (0, 500, 999)
            ),
            page(f"https://b.test/login/{LINK}", f"Otters dive, says {LINK}."),
            page("https://c.test/", "Keep them.", title="Recovery codes", markup=codes),
            page("https://d.test/", "Otters nap."),
        ):
            backtrail.archive.add(each)
        browse(backtrail)
        backtrail.settings.execute("DELETE FROM cleaning")


def test_cleaning_leaves_the_pages_and_no_secret(home):
    as_first_released(home)
    assert all(traces(home.path, each) for each in (TOKEN, LINK, CODE))
    with opened(home) as backtrail:
        assert backtrail.get(Cleaning).clean() == CleaningReport(rewritten=2, erased=1)
        assert traces(home.path, TOKEN, LINK, CODE) == []
        browse(backtrail)
        assert len(found_urls(backtrail, "otters")) == 3
        visits = backtrail.archive.catalog.visits_of("https://a.test/")
        bodies = [decoded_body(backtrail.archive.read(visit.id)) for visit in visits]
        assert [b"Otters swim" in body for body in bodies] == [True] * 3
        assert backtrail.get(Upkeep).check().faults == []
        assert backtrail.get(Cleaning).clean() == CleaningReport(rewritten=0, erased=0)


def test_an_interrupted_cleaning_that_was_not_on_offer_still_cleans_the_index(home, monkeypatch):
    with opened(home) as backtrail, monkeypatch.context() as patch:
        backtrail.archive.add(
            page("https://a.test/", "Paid.", markup=f"<table><th>Card<td>{CARD}</table>")
        )
        browse(backtrail)
        patch.setattr(Upkeep, "start_over", lambda *_, **__: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            backtrail.get(Cleaning).clean()
    with opened(home) as backtrail:
        backtrail.get(Cleaning).clean()
        assert traces(home.path, CARD) == []


def test_it_is_offered_once_and_never_for_a_new_home(tmp_path, chromium, backtrail):
    assert not backtrail.get(Cleaning).is_offered
    as_first_released(make_home(tmp_path / "old"))
    with served_app(tmp_path / "old") as app, chromium.new_context() as context:
        tab = context.new_page()
        tab.goto(app.link)
        tab.get_by_role("button", name="Clean them…").click()
        tab.get_by_role("alertdialog").get_by_role("button", name="Clean them").click()
        expect(tab.get_by_text("Took secrets out of 2 records")).to_be_visible()
    with opened(make_home(tmp_path / "old")) as again:
        assert not again.get(Cleaning).is_offered
