"""A page whose visits lie in many WARC files is overwritten where it lies."""

import gzip
import os
import random
import shutil

import pytest
from warcio.archiveiterator import ArchiveIterator

from backtrail.capture.importers.service import Importer
from backtrail.store import padding
from backtrail.store.eraser import ForgetRequest
from backtrail.store.files import Location
from backtrail.store.record_index import RecordIndex
from backtrail.store.warc_reader import gaps_between, read_spans
from backtrail.upkeep.service import Upkeep
from tests.support.exchanges import page, part
from tests.support.service import make_home, opened, traces
from tests.upkeep.conftest import in_catalog

SECRET = "https://site.test/zebrafish"
FILES = 6
KEPT = [f"https://site.test/{number}" for number in range(FILES)]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """In each file a visit, its picture, and a kept page that it led to. Nothing is indexed."""
    home = make_home(tmp_path_factory.mktemp("padding"))
    with opened(home) as backtrail:
        archive = backtrail.archive
        for number, url in enumerate(KEPT):
            time, picture = number * 9000, random.Random(number).randbytes(number * 20_000)
            archive.add(page(SECRET, "zebrafish", time=time))
            archive.add(part(f"{SECRET}{number}.png", picture, SECRET, time=time + 1))
            archive.add(page(url, number, request={"Referer": SECRET}, time=time + 300))
            archive.add(page(f"{url}/more", f"more{number}", time=time + 600))
            archive.files.begin_next()
        archive.database.execute("DELETE FROM tasks")
    return home


@pytest.fixture
def home(original, tmp_path):
    return make_home(shutil.copytree(original.path, tmp_path / "home"))


def forget(backtrail):
    visits = backtrail.archive.catalog.visits_of(SECRET)
    backtrail.eraser.erase(ForgetRequest([visit.id for visit in visits]))


def responses_in(home):
    """As another tool reads them."""
    urls = []
    for path in home.path.glob("warc/*"):
        gzip.decompress(path.read_bytes())
        with path.open("rb") as file:
            for record in ArchiveIterator(file, check_digests="raise"):
                record.content_stream().read()
                if record.rec_type in ("response", "revisit"):
                    urls.append(record.rec_headers["WARC-Target-URI"])
    return sorted(urls)


def assert_forgotten(backtrail):
    assert traces(backtrail.home.path, "zebrafish") == []
    assert responses_in(backtrail.home) == sorted([*KEPT, *(f"{url}/more" for url in KEPT)])
    assert backtrail.archive.catalog.count_captures() == 2 * FILES
    assert backtrail.archive.database.rows("PRAGMA foreign_key_check") == []
    assert backtrail.get(Upkeep).check().faults == []


def test_the_other_records_stay_where_they_are(home, tmp_path):
    with opened(home) as backtrail:
        archive = backtrail.archive
        others = [archive.catalog.nearest_visit(f"{url}/more").id for url in KEPT]
        places = list(map(archive.records.location, others))
        forget(backtrail)
        assert list(map(archive.records.location, others)) == places
        assert_forgotten(backtrail)
    shutil.rmtree(home.derived)
    with opened(home) as backtrail:
        assert_forgotten(backtrail)
    with opened(make_home(tmp_path / "other")) as other:
        report = other.get(Importer).import_files(
            [max(home.path.glob("warc/*"), key=os.path.getsize)]
        )
        assert (report.records, report.problems) == (1, [])


@pytest.mark.parametrize("moment", ["before the catalog", "half a record", "after the last"])
def test_an_interruption_at_any_moment_is_made_good(home, monkeypatch, moment):
    def interrupt(*_):
        raise KeyboardInterrupt

    def tear(self, name, parts):
        with (home.path / "warc" / name).open("r+b") as file:
            file.seek(parts[0][0])
            file.write(padding._member(1000)[:300])
        interrupt()

    step = {
        "before the catalog": (RecordIndex, "remove", interrupt),
        "half a record": (padding.Padding, "_overwrite", tear),
        "after the last": (RecordIndex, "set_file_size", interrupt),
    }[moment]
    with opened(home) as backtrail, monkeypatch.context() as patch:
        patch.setattr(*step)
        with pytest.raises(KeyboardInterrupt):
            forget(backtrail)
    with opened(home) as backtrail:
        assert_forgotten(backtrail)
    assert not list(home.path.glob("damaged/*"))


@pytest.mark.parametrize("change", ["offset = offset + 16", "length = length + 512"])
def test_a_wrong_place_in_the_catalog_costs_no_other_record(home, change):
    in_catalog(home, f"UPDATE captures SET {change} WHERE url = ?", f"{SECRET}2.png")
    with opened(home) as backtrail, pytest.raises(Exception, match="misplaces"):
        forget(backtrail)
    assert len(responses_in(home)) == 4 * FILES


def test_an_older_copy_is_erased_again_and_a_linked_one_is_not_touched(home, tmp_path):
    first, second, *_ = sorted(home.path.glob("warc/*"))
    copy, linked = first.read_bytes(), second.read_bytes()
    os.link(second, tmp_path / "snapshot")
    with opened(home) as backtrail:
        forget(backtrail)
    assert (tmp_path / "snapshot").read_bytes() == linked
    assert first.exists()
    first.write_bytes(copy)
    with opened(home) as backtrail:
        assert_forgotten(backtrail)


def test_padding_fills_any_length_with_whole_records():
    chance = random.Random(1)
    for length in (
        250,
        2**15,
        2**15 + 1,
        2**20,
        *(chance.randrange(250, 10**5) for _ in range(50)),
    ):
        (run,) = padding._joined([Location("", 0, length - 1), Location("", length - 1, 1)])
        data = b"".join(map(padding._member, padding._split(run[1])))
        assert len(data) == length
        assert gaps_between(read_spans(data), length) == []
