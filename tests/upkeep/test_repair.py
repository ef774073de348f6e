"""Derived data that is damaged is simply made again."""

import pytest

from backtrail.app.session import session
from backtrail.search.interface import SearchInterface
from backtrail.upkeep.interface import UpkeepInterface
from tests.support.service import Service, eventually, run, run_json, traces
from tests.upkeep.conftest import KEPT, flip


def ruin(path, start=0):
    """From `start` on, so that the damage may only show in mid-query."""
    with path.open("r+b") as file:
        size = file.seek(0, 2)
        file.seek(start)
        file.write(b"\xa5" * (size - start))


def found(home):
    return [result["url"] for result in run_json(home, "search", "marmalade")["results"]]


@pytest.mark.parametrize(
    ("pattern", "start"),
    [
        ("search/ledger.sqlite", 0),
        ("search/ledger.sqlite", 12288),
        ("catalog.sqlite", 20480),
        ("renditions/*.sqlite", 2048),
        ("search/words/*/meta.json", 0),
        ("search/words/*/*.store", 0),
    ],
)
def test_a_search_mends_what_it_finds_damaged(filled, pattern, start):
    paths = list(filled.derived.glob(pattern))
    assert paths
    for path in paths:
        ruin(path, start)
    assert found(filled) == [KEPT]


def test_check_mends_every_derived_file(filled):
    kinds = {path.suffix: path for path in filled.derived.glob("search/words/*/[!.]*")}
    databases = sorted(filled.derived.rglob("*.sqlite"))
    assert len(databases) >= 5
    for path in databases:
        ruin(path, path.stat().st_size - 2048)
    flip(kinds[".pos"], 0)
    with session(filled) as backtrail:
        backtrail.get(UpkeepInterface).check()
        backtrail.get(SearchInterface).settle()
        assert backtrail.get(UpkeepInterface).check().faults == []
        assert backtrail.get(SearchInterface).search("marmalade")["total"] == 1


def test_check_names_a_flipped_bit_in_the_index(filled):
    flip(next(filled.derived.glob("search/words/*/*.pos")), 0)
    assert "made again" in run(filled, "check", status=1).out
    assert found(filled) == [KEPT]


def test_a_new_search_index_keeps_thumbnails(filled):
    with session(filled) as backtrail:
        versions = backtrail.archive.versions
        version = versions.version_of(backtrail.archive.catalog.nearest_visit(KEPT).id)
        versions.renditions.put_thumbnail(version, b"picture")
    ruin(filled.derived / "search" / "ledger.sqlite")
    with session(filled) as backtrail:
        backtrail.get(SearchInterface).settle()
        assert backtrail.archive.versions.renditions.thumbnail(version) == b"picture"


def test_a_running_service_mends_itself(filled):
    with Service(filled) as service:
        ruin(filled.derived / "renditions" / "0.sqlite")
        service.get("/api/search", q="marmalade")
        eventually(lambda: "marmalade recipe" in service.get("/api/search", q="marmalade").text)
        for name in ("search/ledger.sqlite", "catalog.sqlite", "trails.sqlite"):
            ruin(filled.derived / name)
            for log in filled.derived.glob(f"{name}-wal"):
                ruin(log)
            run(filled, "index", "--rebuild")
            assert [result["url"] for result in service.search("marmalade")] == [KEPT]
        assert service.client.get(UpkeepInterface).check().faults == []


def test_a_forget_finishes_over_a_damaged_index(filled):
    for path in filled.derived.glob("search/words/*/*.pos"):
        flip(path, 0)
    assert "made again" in run(filled, "forget", "--site", "secret.test", "--yes").err
    assert traces(filled.path, "secret.test", "zebrafish") == []
    assert found(filled) == [KEPT]
