import gzip
import hashlib
import json
import zipfile

import pytest
from warcio.archiveiterator import ArchiveIterator

from backtrail.export import warc_files
from backtrail.export.records import Contents, records_of
from backtrail.store.archive import Archive
from backtrail.store.exchange import Source
from tests.support.exchanges import at, exchange, note, page, part
from tests.support.warcs import KEY, read

URL = "https://www.a.example/story?b=2&a=1"
TEXT = "otters " * 400


@pytest.fixture
def archive(tmp_path):
    archive = Archive(tmp_path / "home", KEY, writable=True)
    archive.add(page(URL, TEXT))
    archive.add(part("https://a.example:8443/i.png", b"\x1f\x8b\x08", URL, time=1))
    archive.add(exchange(URL, status=304, type="", time=2))
    archive.add(page("https://b.example/copy", TEXT, time=3))
    archive.add(exchange(URL, "{}", type="text/json", method="POST", request_digest="d", time=4))
    yield archive
    archive.close()


def export(archive, chosen, path):
    records = records_of(archive, Contents(chosen))
    with path.open("wb") as file:
        if path.suffix.lower() == ".wacz":
            return warc_files.write_wacz(file, records, archive)
        return warc_files.write_warc(file, records, compressed=path.suffix == ".gz")


def captures(archive, start=0):
    every = archive.catalog.captures([key for key, _, _ in archive.catalog.addresses()])
    return [each for each in every if not each.kind and at(start) <= each.time <= at(9)]


@pytest.mark.parametrize("name", ["out.warc", "out.warc.gz", "OUT.WACZ"])
@pytest.mark.parametrize("start", [0, 2], ids=["whole", "without the original"])
def test_an_export_imports_to_the_same(archive, tmp_path, name, start):
    chosen = captures(archive, start)
    assert export(archive, chosen, tmp_path / name) == 5 - start
    exchanges, problems = read(tmp_path / name)
    other = Archive(tmp_path / "other", KEY, writable=True)
    for found in exchanges:
        other.add(found)
    assert (captures(other), problems) == (chosen, [])
    assert [other.read(c.id) for c in chosen] == [archive.read(c.id) for c in chosen]
    assert not any(map(archive.add, exchanges))
    other.close()


@pytest.fixture
def events(archive):
    visit, copy = (archive.catalog.visits_of(url)[0] for url in (URL, "https://b.example/copy"))
    referrer = {"Referer": "https://c.example/"}
    added = [
        note(URL, json.dumps({"title": TEXT}), "history", source=Source.HISTORY, request=referrer),
        note(URL, TEXT, "reading-time", visit.id, time=1),
        note(URL, TEXT, "click", visit.id, copy.id, time=2),
    ]
    return [archive.add(each) for each in added]


@pytest.mark.parametrize("name", ["out.warc", "out.warc.gz", "out.wacz"])
def test_events_survive(archive, events, tmp_path, name):
    chosen = archive.catalog.captures([each.id for each in (*captures(archive), *events)])
    export(archive, chosen, tmp_path / name)
    exchanges, problems = read(tmp_path / name)
    other = Archive(tmp_path / "other", KEY, writable=True)
    assert ([other.add(found) for found in exchanges], problems) == (chosen, [])
    assert [other.read(c.id) for c in chosen] == [archive.read(c.id) for c in chosen]
    assert other.catalog.all_visits() == archive.catalog.all_visits()
    other.close()


def test_an_event_does_not_pose_as_its_page_in_a_wacz(archive, events, tmp_path):
    export(archive, events, tmp_path / "out.wacz")
    with zipfile.ZipFile(tmp_path / "out.wacz") as wacz:
        assert len(wacz.read("pages/pages.jsonl").splitlines()) == 1
        lines = [
            line.split(" ", 2) for line in wacz.read("indexes/index.cdx").decode().splitlines()
        ]
    expected = [f"urn:{kind}:{URL}" for kind in ("click", "history", "reading-time")]
    assert [key for key, _, _ in lines] == expected
    assert [json.loads(fields)["url"] for _, _, fields in lines] == expected


def test_another_reader_accepts_the_digests_and_payloads_are_shared(archive, tmp_path):
    export(archive, captures(archive), tmp_path / "out.warc.gz")
    kinds = []
    with (tmp_path / "out.warc.gz").open("rb") as file:
        for record in ArchiveIterator(file, check_digests="raise"):
            record.content_stream().read()
            kinds.append(record.rec_type)
    assert kinds[1::2] == ["response", "response", "revisit", "revisit", "response"]


def test_a_wacz_describes_and_indexes_itself(archive, tmp_path):
    export(archive, captures(archive), tmp_path / "out.wacz")
    with zipfile.ZipFile(tmp_path / "out.wacz") as wacz:
        assert wacz.getinfo("archive/data.warc.gz").compress_type == zipfile.ZIP_STORED
        files = {name: wacz.read(name) for name in wacz.namelist()}
    listed = json.loads(files["datapackage.json"])["resources"]
    assert [entry["bytes"] for entry in listed] == [len(files[entry["path"]]) for entry in listed]
    for entry in [*listed, json.loads(files["datapackage-digest.json"])]:
        assert entry["hash"] == f"sha256:{hashlib.sha256(files[entry['path']]).hexdigest()}"
    lines = files["indexes/index.cdx"].decode().splitlines()
    assert lines == sorted(lines)
    assert lines[1].startswith("example,a)/story?a=1&b=2 20260301120000 {")
    for fields in (json.loads(line.split(" ", 2)[2]) for line in lines):
        member = files["archive/data.warc.gz"][int(fields["offset"]) :][: int(fields["length"])]
        assert gzip.decompress(member).count(f"Target-URI: {fields['url']}\r\n".encode()) >= 1
    assert len(files["pages/pages.jsonl"].splitlines()) == 1 + 3


def test_a_large_wacz_has_several_warcs(archive, tmp_path, monkeypatch):
    monkeypatch.setattr(warc_files, "MAX_WARC_BYTES", 1500)
    assert export(archive, captures(archive), tmp_path / "out.wacz") == 5
    with zipfile.ZipFile(tmp_path / "out.wacz") as wacz:
        lines = wacz.read("indexes/index.cdx").decode().splitlines()
        entries = [json.loads(line.split(" ", 2)[2]) for line in lines]
        for entry in entries:
            member = wacz.read(f"archive/{entry['filename']}")[int(entry["offset"]) :]
            assert entry["url"].encode() in gzip.decompress(member[: int(entry["length"])])
    assert len({entry["filename"] for entry in entries}) > 1
    assert len(read(tmp_path / "out.wacz")[0]) == 5
