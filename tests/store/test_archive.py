import base64
import gzip
import hashlib
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from warcio.archiveiterator import ArchiveIterator

from backtrail.capture.importers.history import history_visit
from backtrail.errors import BacktrailError
from backtrail.store import warc
from backtrail.store.archive import Archive, identified
from backtrail.store.exchange import Exchange, Headers, Reference, Source
from backtrail.store.warc_reader import read_event_body, read_exchange, read_spans
from tests.support.exchanges import NOON, at, exchange, note, page, part

URL = "https://example.test/a"


@pytest.fixture
def archive(tmp_path):
    opened = Archive(tmp_path, b"key", writable=True)
    yield opened
    opened.close()


def record_types(folder):
    types = []
    for path in sorted(folder.glob("warc/*")):
        with path.open("rb") as file:
            types += [record.rec_type for record in ArchiveIterator(file)]
    return [kind for kind in types if kind != "request"]


def rebuilt(archive):
    archive.close()
    shutil.rmtree(archive.folder / "derived")
    return Archive(archive.folder, archive.key, writable=True)


header_values = st.text(st.characters(min_codepoint=32, max_codepoint=255)).map(
    lambda text: text.strip(" \t")
)
headers = st.lists(st.tuples(st.from_regex(r"[A-Za-z-]{1,12}", fullmatch=True), header_values))


@given(body=st.binary(), request=headers, response=headers, status=st.integers(100, 999))
def test_a_written_exchange_reads_back_the_same(body, request, response, status):
    written = Exchange(
        id="0" * 32,
        url=URL,
        time=at(0.25),
        status=status,
        body=body + b"\r\n\r\n",
        request_headers=Headers(request),
        response_headers=Headers(response),
        ip="::1",
    )
    (span,) = read_spans(warc.encode(written))
    assert warc.decode(*span.records) == written


def test_a_header_cannot_write_fields_of_its_own(archive):
    stored = archive.add(exchange(URL, "body", headers={"X": "a\r\n\r\nforged"}))
    assert archive.read(stored.id).body == b"body"


def test_files_roll_over_and_pass_warcio_check(tmp_path):
    archive = Archive(tmp_path, b"key", writable=True, max_file_bytes=3000)
    for number in range(6):
        archive.add(exchange(URL, os.urandom(2000), time=number))
    archive.add(page(URL, "twice", time=10))
    archive.add(page(URL, "twice", time=11))
    archive.add(exchange(URL, status=304, time=12))
    archive.add(exchange(URL, "cut", truncated="length", time=13))
    files = sorted(tmp_path.glob("warc/*"))
    assert len(files) > 3
    check = subprocess.run(
        [sys.executable, "-c", "from warcio.cli import main; main()", "check", "-v", *files],
        capture_output=True,
        text=True,
    )
    assert check.returncode == 0, check.stdout
    assert "digest pass" in check.stdout
    assert gzip.decompress(files[0].read_bytes()).startswith(b"WARC/1.1\r\n")


def test_adding_twice_adds_nothing(archive):
    assert archive.add(page(URL, "once"))
    assert archive.add(page(URL, "once")) is None
    assert archive.catalog.count_visits() == 1


def test_a_repeated_payload_is_a_revisit_with_its_own_headers(archive, tmp_path):
    archive.add(exchange(URL, "same"))
    second = archive.add(exchange("https://other.test/", "same", type="text/plain", time=5))
    assert record_types(tmp_path) == ["warcinfo", "response", "revisit"]
    read = rebuilt(archive).read(second.id)
    assert (read.body, read.media_type) == (b"same", "text/plain")


def test_a_304_stands_for_the_response_with_its_etag(archive):
    archive.add(exchange("https://other.test/", "html", type="text/plain"))
    archive.add(exchange(URL, "html", headers={"ETag": '"h"'}, time=1))
    archive.add(exchange(URL, "json", type="application/json", headers={"ETag": '"j"'}, time=2))
    archive.add(exchange(URL, status=304, type="", headers={"ETag": 'W/"h"'}, time=3))
    again = archive.add(exchange(URL, status=304, type="", headers={"ETag": '"h"'}, time=4))
    assert (again.status, again.is_visit) == (200, True)
    read = rebuilt(archive).read(again.id)
    assert (read.status, read.media_type, read.body) == (200, "text/html", b"html")


def base32(algorithm, data):
    return f"{algorithm}:{base64.b32encode(hashlib.new(algorithm, data).digest()).decode()}"


@pytest.mark.parametrize(
    "reference",
    [
        Reference(digest=base32("sha1", b"payload")),
        Reference(digest=base32("sha256", b"payload")),
        Reference(digest=f"md5:{hashlib.md5(b'payload').hexdigest()}"),
        Reference(digest="sha1:OFTHECHUNKEDFORM"),
        Reference(record_id="<urn:uuid:theirs>"),
        Reference(digest="crc:1", url="https://first.test/", time=NOON),
    ],
)
def test_a_revisit_finds_an_original_that_comes_later(archive, reference):
    imported = {"source": Source.IMPORTED}
    assert not archive.add(exchange(URL, revisit_of=reference, time=99, **imported))
    assert archive.catalog.count_unresolved() == 1
    aliases = ("urn:uuid:theirs", "sha1:OFTHECHUNKEDFORM")
    archive.add(exchange("https://first.test/", "payload", aliases=aliases, time=0.5, **imported))
    archive.resolve_revisits()
    visit = archive.catalog.nearest_visit(URL)
    assert archive.read(visit.id).body == b"payload"
    assert rebuilt(archive).read(visit.id).body == b"payload"


def test_a_304_takes_the_copy_that_its_md5_names_and_not_the_latest(archive):
    imported = {"source": Source.IMPORTED}
    archive.add(exchange(URL, "one"))
    archive.add(exchange(URL, "one", time=1, **imported))
    archive.add(exchange(URL, "two", time=2, **imported))
    reference = Reference(base32("md5", b"one"))
    capture = archive.add(exchange(URL, status=304, revisit_of=reference, time=3, **imported))
    assert archive.read(capture.id).body == b"one"


@given(st.binary(max_size=20), st.booleans(), st.integers(0, 600), st.integers(0, 600))
def test_a_record_is_read_only_from_exactly_its_bytes(noise, is_event, start, end):
    body = b"\r\n\r\n".join([noise] * 3)
    given = identified(note(URL, body, "note", type="a/b") if is_event else exchange(URL, body))
    data = warc.encode(given)
    assert read_exchange(data) == next(read_spans(data)).exchange() == given
    if (cut := data[start:end]) != data:
        assert read_exchange(cut) is None
    assert read_exchange(data + data) is None
    if is_event:
        assert (read_event_body(data, given.id), read_event_body(data, "0" * 32)) == (body, None)
        assert read_event_body(data[:-1], given.id) is None


def test_a_line_of_history_takes_the_redirect_that_led_to_it(archive):
    hop = archive.add(exchange("https://short.test/", status=302, headers={"Location": URL}))
    line = archive.add(history_visit(URL, at(0.5), "Title"))
    assert hop.id in archive.uses.needed_by([line.id])


def test_ranges_are_assembled_in_any_order(archive):
    whole = bytes(range(100))

    def add_range(start, end):
        headers = {"Content-Range": f"bytes {start}-{end - 1}/100"}
        body = whole[start:end]
        archive.add(exchange(URL, body, type="application/pdf", status=206, headers=headers))

    cut = exchange(URL, whole[:20], type="application/pdf", headers={"Content-Length": "100"})
    archive.add(replace(cut, truncated="disconnect"))
    add_range(70, 100)
    add_range(10, 50)
    assert archive.catalog.partial_documents() == [URL]
    assert archive.catalog.nearest_visit(URL) is None
    add_range(40, 80)
    assert archive.read(archive.catalog.nearest_visit(URL).id).body == whole
    assert archive.catalog.partial_documents() == []


def test_only_documents_are_visits(archive):
    chrome = {"User-Agent": "Mozilla/5.0 Chrome/150", "Referer": URL}
    not_pages = [
        page(URL, "gone", status=404),
        exchange(URL, "moved", status=301, headers={"Location": "/b"}),
        part(URL, "frame", URL, type="text/html", destination="iframe"),
        page(URL, "fetched over plain HTTP", request=chrome | {"Accept": "*/*"}),
        exchange("https://example.test/robots.txt", "Disallow: /", type="text/plain"),
    ]
    pages = [
        page(URL, "followed link", request=chrome | {"Accept": "text/html,*/*"}),
        page(URL, "from a script", request={"User-Agent": "curl/8", "Accept": "*/*"}),
        page(URL, "form result", method="POST", request={"Sec-Fetch-Dest": "document"}),
        page(URL, "unlabelled", type=""),
    ]
    assert [archive.add(each).is_visit for each in not_pages] == [False] * 5
    assert [archive.add(each).is_visit for each in pages] == [True] * 4


def test_the_nearest_visit_is_found_through_redirects_and_not_in_loops(archive):
    def redirect(source, target):
        archive.add(exchange(source, status=301, headers={"Location": target}))

    redirect("http://site.test/", "https://site.test/")
    redirect("https://site.test/", "https://www.site.test/")
    redirect("https://loop.test/", "/")
    early, late = (archive.add(page("https://www.site.test/", n, time=n)) for n in (1, 100))
    assert archive.catalog.nearest_visit("http://site.test").id == late.id
    assert archive.catalog.nearest_visit("http://site.test", at(20)).id == early.id
    assert archive.catalog.nearest_visit("https://loop.test/") is None


def test_a_tail_torn_at_any_byte_is_repaired(archive, tmp_path):
    first = archive.add(page(URL, "first"))
    (path,) = tmp_path.glob("warc/*")
    whole_first = path.stat().st_size
    archive.add(page(URL, "second", time=1))
    archive.close()
    data = path.read_bytes()
    for length in range(whole_first + 1, len(data), 37):
        path.write_bytes(data[:length])
        reopened = Archive(tmp_path, b"key", writable=True)
        assert [visit.id for visit in reopened.catalog.visits_of(URL)] == [first.id]
        assert path.stat().st_size == whole_first
        reopened.close()


def test_damage_in_one_record_spares_the_rest(archive, tmp_path):
    captures = [archive.add(page(URL, number, time=number)) for number in range(3)]
    location = archive.records.location(captures[1].id)
    with (tmp_path / "warc" / location.file).open("r+b") as file:
        file.seek(location.offset + 40)
        file.write(b"rot")
    with pytest.raises(BacktrailError, match="damaged at byte"):
        archive.read(captures[1].id)
    assert [visit.time for visit in rebuilt(archive).catalog.visits_of(URL)] == [at(0), at(2)]


def test_a_damaged_download_of_a_warc_file_is_not_taken_for_records(archive, tmp_path):
    foreign = gzip.compress(b"WARC/1.1\r\nWARC-Type: resource\r\n\r\ntext\r\n\r\n")
    download = archive.add(exchange(URL, foreign + bytes(5000), type="application/gzip"))
    kept = archive.add(page(URL, "afterwards", time=1))
    location = archive.records.location(download.id)
    with (tmp_path / "warc" / location.file).open("r+b") as file:
        file.seek(location.offset + 40)
        file.write(b"rot")
    assert [visit.id for visit in rebuilt(archive).catalog.all_visits()] == [kept.id]


def test_a_newer_warc_format_is_refused_untouched(tmp_path, monkeypatch):
    with monkeypatch.context() as future:
        future.setattr(warc, "FORMAT", 2)
        data = warc.encode_warcinfo() + b"something new"
    (tmp_path / "warc").mkdir()
    path = tmp_path / "warc" / "00000001-0000.warc.gz"
    path.write_bytes(data)
    with pytest.raises(BacktrailError, match="newer Backtrail"):
        Archive(tmp_path, b"key", writable=True)
    assert path.read_bytes() == data
