"""Records whose visit the browser named."""

import shutil
from dataclasses import replace
from itertools import permutations

import pytest

from backtrail.capture.importers.service import Importer
from backtrail.export.service import Exporter
from backtrail.ingest.privacy.rules import Action
from backtrail.store.selection import Selection
from tests.support.service import browse, make_home, opened, traces
from tests.support.tabs import Tab, urls_needed_by

STYLE, PICTURE = "https://cdn.test/shared.css", "https://cdn.test/own.png"
SIGN_IN = {"title": "Log in", "markup": "<form><input name=user><input type=password></form>"}


def two_pages(backtrail):
    """The second has its style from the cache, and nothing but the browser says so."""
    first, second = Tab("https://a.test/1"), Tab("https://b.test/2", time=50)
    browse(backtrail, first.document(), first.load(STYLE), second.load(PICTURE), second.document())
    assert second.use_cached(backtrail, STYLE, "https://cdn.test/x") == ["https://cdn.test/x"]
    return first, second


def test_uses_survive_a_rebuild_an_export_and_an_import(home, tmp_path):
    with opened(home) as backtrail:
        first, second = two_pages(backtrail)
    shutil.rmtree(home.derived)
    with opened(home) as backtrail:
        (style,) = backtrail.archive.uses.needed_by([first.id]) - {first.id}
        assert backtrail.archive.uses.users_of([style]) == {style: {first.id, second.id}}
        backtrail.get(Exporter).export(Selection(url=second.url), tmp_path / "second.warc.gz")
    with opened(make_home(tmp_path / "other")) as other:
        other.get(Importer).import_files([tmp_path / "second.warc.gz"])
        assert urls_needed_by(other, second.id) == {second.url, STYLE, PICTURE}


def test_another_home_takes_the_records_in_any_order(backtrail, tmp_path):
    _, second = two_pages(backtrail)
    needed = backtrail.archive.uses.needed_by([second.id])
    records = [backtrail.archive.read(each) for each in sorted(needed)]
    for number, order in enumerate(list(permutations(records))[::3]):
        with opened(make_home(tmp_path / str(number))) as other:
            assert all(other.intake.admit(each).capture for each in order)
            assert other.archive.uses.needed_by([second.id]) == needed


def test_a_page_that_is_refused_takes_back_what_overtook_it(backtrail):
    tab = Tab("https://a.test/in")
    assert backtrail.intake.admit(tab.load("https://cdn.test/zebrafish-early")).capture
    assert backtrail.intake.admit(tab.document("", **SIGN_IN)).dropped
    assert backtrail.intake.admit(tab.load("https://cdn.test/zebrafish-late")).dropped
    assert traces(backtrail.home.path, "zebrafish") == []


@pytest.mark.parametrize("names_its_page", [True, False])
def test_a_new_rule_reaches_an_open_tab(backtrail, names_its_page):
    tab = Tab("https://a.test/diary")
    browse(backtrail, tab.document())
    backtrail.policy.add("a.test/diary", Action.SKIP)
    picture = replace(tab.load(PICTURE), page_url=tab.url if names_its_page else "")
    assert backtrail.intake.admit(picture).dropped


def test_a_stored_visit_outlasts_the_refusal_of_its_copy(backtrail):
    tab = Tab("https://a.test/diary")
    browse(backtrail, tab.document(), tab.load(PICTURE))
    backtrail.policy.add("a.test/diary", Action.SKIP)
    assert backtrail.intake.admit(backtrail.archive.read(tab.id)).dropped
    assert urls_needed_by(backtrail, tab.id) == {tab.url, PICTURE}
