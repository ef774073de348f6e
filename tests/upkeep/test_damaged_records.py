"""Damage to the WARC files, or to what the catalog says of them, is named and never made worse."""

import shutil

import pytest

from backtrail.forget.service import Forgetting
from backtrail.store.eraser import ForgetRequest
from backtrail.store.selection import Selection
from backtrail.upkeep.service import Upkeep
from tests.support.exchanges import exchange, page, part
from tests.support.service import (
    Service,
    browse,
    found_urls,
    make_home,
    opened,
    run,
    run_json,
    traces,
)
from tests.upkeep.conftest import KEPT, LAST, SECRET, damage_record, flip, in_catalog

pytestmark = pytest.mark.usefixtures("inline_workers")

OF_THE_SECRET = ("secret.test", "zebrafish")


def forget(backtrail, **selection):
    forgetting = backtrail.get(Forgetting)
    forgetting.forget(forgetting.preview(Selection(**selection)).token)


def addresses(backtrail):
    archive = backtrail.archive
    return {archive.read(visit.id).url for visit in archive.catalog.all_visits()}


def test_a_flipped_offset_does_not_cost_a_healthy_record(filled):
    in_catalog(filled, "UPDATE captures SET offset = offset + 16 WHERE url = ?", LAST)
    run(filled, "forget", "--site", "secret.test", "--yes")
    assert "nightingale" in run(filled, "cat", LAST).out
    assert traces(filled.path, *OF_THE_SECRET) == []


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE captures SET length = length - 1",
        "UPDATE captures SET length = length + 4096",
        "UPDATE captures SET offset = -offset",
        "UPDATE captures SET offset = 'x'",
        "UPDATE captures SET file = '00000009-0000.warc.gz'",
        "DELETE FROM captures",
    ],
)
def test_a_rewrite_keeps_what_the_catalog_misplaces_or_lacks(filled, change):
    in_catalog(filled, f"{change} WHERE url = ?", LAST)
    with opened(filled) as backtrail:
        forget(backtrail, site="secret.test")
        assert addresses(backtrail) == {KEPT, LAST}
        assert backtrail.get(Upkeep).check().faults == []


@pytest.mark.parametrize("change", ["file = '00000009-0000.warc.gz'", "time = time + 2e8"])
def test_a_forget_reaches_a_record_that_the_catalog_is_wrong_about(filled, change):
    in_catalog(filled, f"UPDATE captures SET {change} WHERE url = ?", SECRET)
    run(filled, "forget", "--site", "secret.test", "--yes")
    assert traces(filled.path, *OF_THE_SECRET) == []


def test_check_notices_a_change_in_any_column(filled):
    columns = [row[1:3] for row in in_catalog(filled, "PRAGMA table_info(captures)")]
    assert len(columns) > 25
    with opened(filled) as backtrail:
        for name, kind in columns[1:]:
            wrong = f"coalesce({name}, 0) + 1" if kind == "INTEGER" else "'wrong'"
            in_catalog(filled, f"UPDATE captures SET {name} = {wrong} WHERE url = ?", LAST)
            assert "catalog.sqlite" in "".join(backtrail.get(Upkeep).check().faults), name
            assert addresses(backtrail) == {SECRET, KEPT, LAST}
        assert backtrail.get(Upkeep).check().faults == []


@pytest.mark.parametrize("way", ["rebuild", "restore"])
def test_a_damaged_last_record_is_set_aside_until_it_is_forgotten(filled, tmp_path, way):
    (file,) = filled.path.glob("warc/*")
    flip(file, -6)
    data, home = file.read_bytes(), filled
    if way == "restore":
        run(filled, "backup", tmp_path / "backup.tar")
        home = make_home(tmp_path / "other")
        assert "set aside" in run(home, "restore", tmp_path / "backup.tar").err
    else:
        assert "set aside" in run(home, "index", "--rebuild").err
    (aside,) = home.path.glob("damaged/*")
    assert (home.path / "warc" / file.name).read_bytes() + aside.read_bytes() == data
    assert LAST in run(home, "check", status=1).out
    with opened(home) as backtrail:
        forget(backtrail, site="secret.test")
        assert aside.exists()
    assert aside.name in run(home, "forget", "--site", "last.test", "--yes").out
    assert traces(home.path, "last.test", "nightingale") == []


def test_a_record_that_a_crash_cut_short_is_no_fault_and_can_be_forgotten(filled):
    (file,) = filled.path.glob("warc/*")
    file.write_bytes(file.read_bytes()[:-20])
    with opened(filled) as backtrail:
        report = backtrail.get(Upkeep).check()
        assert (report.faults, len(report.notes)) == ([], 1)
        forget(backtrail, url=LAST)
    assert traces(filled.path, "last.test", "nightingale") == []


@pytest.mark.parametrize("at", [0, 12, 150, 420])
@pytest.mark.parametrize("is_catalogued", [True, False])
def test_a_damaged_record_is_forgotten(filled, at, is_catalogued):
    damage_record(filled, SECRET, at)
    if not is_catalogued:
        shutil.rmtree(filled.derived)
    with opened(filled) as backtrail:
        forget(backtrail, site="secret.test")
        assert addresses(backtrail) == {KEPT, LAST}
        assert backtrail.get(Upkeep).check().faults == []
    assert traces(filled.path, *OF_THE_SECRET) == []


def test_a_damaged_record_outlives_a_forget_of_another(filled):
    damage_record(filled, LAST)
    with opened(filled) as backtrail:
        forget(backtrail, site="secret.test")
        assert LAST in "".join(backtrail.get(Upkeep).check().faults)
    run(filled, "forget", "--url", LAST, "--yes")
    assert traces(filled.path, "last.test", "nightingale") == []


def assert_the_secret_is_gone(home):
    with opened(home) as backtrail:
        assert addresses(backtrail) == {KEPT, LAST}
        assert backtrail.get(Upkeep).check().faults == []
        browse(backtrail)
        assert found_urls(backtrail, "marmalade") == [KEPT]
    assert traces(home.path, *OF_THE_SECRET) == []


@pytest.fixture
def old_copy(filled):
    """The WARC file as it was before the secret was forgotten."""
    (file,) = filled.path.glob("warc/*")
    data = file.read_bytes()
    with opened(filled) as backtrail:
        forget(backtrail, site="secret.test")
    return file, data


@pytest.mark.parametrize("place", ["beside", "instead", "over"])
@pytest.mark.parametrize("loses_derived_data", [False, True])
def test_an_older_copy_of_a_file_is_erased_again(filled, old_copy, place, loses_derived_data):
    (old, data), (newer,) = old_copy, filled.path.glob("warc/*")
    if place == "instead":
        newer.unlink()
    (newer if place == "over" else old).write_bytes(data)
    if loses_derived_data:
        shutil.rmtree(filled.derived)
    assert_the_secret_is_gone(filled)


def test_an_older_copy_is_erased_by_any_command(filled, old_copy):
    old_copy[0].write_bytes(old_copy[1])
    assert run_json(filled, "search", "zebrafish")["results"] == []
    assert traces(filled.path, *OF_THE_SECRET) == []


def test_an_older_copy_put_under_a_running_service_reaches_no_backup(filled, old_copy, tmp_path):
    with Service(filled):
        old_copy[0].write_bytes(old_copy[1])
        run(filled, "backup", tmp_path / "backup.tar")
        assert traces(tmp_path, *OF_THE_SECRET) == []
        old_copy[0].write_bytes(old_copy[1])
        run(filled, "index", "--rebuild")
    assert_the_secret_is_gone(filled)


@pytest.mark.parametrize("is_from_the_first_release", [False, True])
def test_kept_records_within_a_tombstone_stay(home, is_from_the_first_release):
    style, markup = "https://cdn.test/s.css", "<link rel=stylesheet href=https://cdn.test/s.css>"
    with opened(home) as backtrail:
        first, _, *kept = browse(
            backtrail,
            page(SECRET, "zebrafish", markup=markup),
            part(style, "a {}", SECRET, type="text/css", destination="style", time=1),
            page(KEPT, "same second", markup=markup, time=1),
            part(style, "b {}", KEPT, type="text/css", destination="style", time=1),
            page(SECRET, "a minute later", time=60),
            exchange(LAST, "linked", request={"Referer": KEPT}, time=90),
        )
        (file,) = home.path.glob("warc/*")
        data = file.read_bytes()
        forget(backtrail, visits=(first.id,))
        if is_from_the_first_release:
            backtrail.settings.execute("DELETE FROM erased_records")
            backtrail.settings.execute(
                "INSERT INTO erased_times SELECT DISTINCT first + 120e6 FROM exclusions"
            )
    for puts_back in (False, True):
        if puts_back:
            shutil.rmtree(home.path / "warc")
            file.parent.mkdir()
            file.write_bytes(data)
        shutil.rmtree(home.derived)
        with opened(home) as backtrail:
            assert all(backtrail.archive.read(each.id) for each in kept)
        assert traces(home.path, "zebrafish") == []


def test_an_export_goes_on_past_a_damaged_record_and_fails(filled, tmp_path):
    damage_record(filled, KEPT)
    done = run(filled, "export", tmp_path / "out.warc", status=1)
    assert KEPT in done.err
    assert "3 records" in done.out
    assert b"nightingale" in (tmp_path / "out.warc").read_bytes()


def test_a_damaged_record_comes_back_from_a_copy_of_its_file(filled, tmp_path):
    copy = shutil.copy(*filled.path.glob("warc/*"), tmp_path)
    damage_record(filled, KEPT)
    assert "index --rebuild" in run(filled, "check", status=1).err
    run(filled, "index", "--rebuild")
    run(filled, "import", copy)
    with opened(filled) as backtrail:
        assert addresses(backtrail) == {SECRET, KEPT, LAST}
        assert backtrail.archive.catalog.count_captures() == 4


def test_expiry_takes_only_the_damaged_bytes_that_are_old_enough(filled):
    damage_record(filled, SECRET)
    damage_record(filled, LAST)
    shutil.rmtree(filled.derived)
    with opened(filled) as backtrail:
        kept = backtrail.archive.catalog.nearest_visit(KEPT)
        backtrail.eraser.erase(ForgetRequest([kept.id], is_expiry=True))
    assert len(traces(filled.path / "damaged", "last.test")) == 1
    assert traces(filled.path / "damaged", "secret.test") == []
