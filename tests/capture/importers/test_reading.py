import gzip
import io
import tarfile
import zipfile
from pathlib import Path

import pytest

from backtrail.capture.importers.reading import UNKNOWN, Reader
from backtrail.errors import BacktrailError
from backtrail.store import streams as stream
from tests.support.warcs import KEY, gzipped, names, read, read_items, response, write_files, zipped

A, B, C = (gzipped(response(name)) for name in "abc")
PACKAGE = '{"wacz_version": "1.1.1"}'
WACZ = zipped(
    {"archive/1.warc.gz": A + B + C, "pages/pages.jsonl": "{}", "datapackage.json": PACKAGE}
)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("words.warc.gz", gzip.compress(b"just words")),
        ("not-found.warc.gz", b"<html>404"),
        ("photo.jpg", b"\xff\xd8\xff\0"),
        ("binary.txt", b"abc\0\1\2"),
        ("notes.txt", b"An idea.\nA second.\nA third.\nAnother, from https://a.example/\n"),
        ("data.json", b'{"a": 1}'),
        ("letter.docx", zipped({"[Content_Types].xml": "<a/>"})),
        ("line\nbreak", b"x"),
    ],
)
def test_a_file_that_is_no_archive_is_one_line(tmp_path, name, content):
    exchanges, (problem,) = read(tmp_path / name, content)
    assert not exchanges
    assert "WARC, ARC" in str(problem)
    assert "\n" not in str(problem)


def test_a_list_of_addresses_is_handed_on(tmp_path):
    write_files(tmp_path, {"list.txt": "https://a.example/\r\nb.example\r\n"})
    (listed,) = read_items(tmp_path / "list.txt")["Listed"]
    assert listed.addresses.urls == ["https://a.example/", "https://b.example/"]


def test_an_empty_or_unreadable_file_is_one_line(tmp_path):
    assert read(tmp_path / "empty.warc", b"")[1][0].message == "It is empty."
    reader = Reader([tmp_path / "empty.warc"], KEY)
    (tmp_path / "empty.warc").unlink()
    assert next(reader.items()).message.startswith("Cannot read it: ")


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_nested_wacz_with_progress(tmp_path, compression):
    members = {"inner.wacz": WACZ, "2.warc": response("d"), "__MACOSX/._2.warc": "x"}
    path, steps = tmp_path / "a.wacz", []
    path.write_bytes(zipped(members, compression))
    reader = Reader([path], KEY)
    hidden, *exchanges = (steps.append(reader.done) or item for item in reader.items())
    assert (names(exchanges), hidden.reason) == (["a", "b", "c", "d"], "hidden")
    assert steps == sorted(steps) and steps[1] < steps[-1]
    assert reader.done == reader.total == path.stat().st_size


def test_nesting_has_a_limit(tmp_path):
    content = WACZ
    for _ in range(4):
        content = zipped({"in.wacz": content})
    exchanges, (problem,) = read(tmp_path / "a.wacz", content)
    assert not exchanges
    assert "nested in 4" in problem.message


def test_a_zip_bomb_is_refused_before_it_is_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(stream, "FREE_BYTES", 2**20)
    bomb = zipped({"a.warc": response("a", bytes(2**24))}, zipfile.ZIP_DEFLATED)
    exchanges, (problem,) = read(tmp_path / "a.wacz", bomb)
    assert not exchanges
    assert "200 times its size" in problem.message


@pytest.mark.parametrize(
    ("content", "kept"),
    [(WACZ[: WACZ.index(C) + 30], ["a", "b"]), (WACZ.replace(B, B[:-9] + b"X" * 9), ["a", "c"])],
    ids=["cut off", "damaged"],
)
def test_a_broken_wacz_keeps_its_good_records(tmp_path, content, kept):
    exchanges, problems = read(tmp_path / "a.wacz", content)
    assert (names(exchanges), len(problems)) == (kept, 1)


def tarred(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as container:
        for name, content in files.items():
            member = tarfile.TarInfo(f"./{name}")
            member.size = len(content)
            container.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


@pytest.mark.parametrize("pack", [None, zipped, tarred])
def test_every_file_of_a_folder_is_accounted_for(tmp_path, pack):
    files = {
        "crawl/no-suffix": A,
        "crawl/broken.warc": b"?",
        "crawl/README.txt": b"About this crawl",
        "crawl/._resource-fork.warc": b"?",
        "notes/deep/links": b"url,time_added\nhttps://a.example/b,1600000000",
        "notes/deep/export.zip": zipped(
            {"c.html": "<link rel=canonical href=https://a.example/c>"}
        ),
        "notes/customers.csv": b"title,url,date\nA,https://a.example/,2020-01-01",
        "notes/Passwords.csv": b"Title,URL,Password,Date\nA,https://a.example/,hunter2,2020-01-01",
        "notes/book.epub": zipped({"mimetype": "application/epub+zip", "1.xhtml": "<html>"}),
    }
    write_files(tmp_path, {"all": pack(files)} if pack else files)
    items = read_items(tmp_path)
    assert sorted(names(items["Exchange"])) == ["a", "b", "c"]
    assert [Path(each.file).name for each in items["Problem"]] == ["broken.warc"]
    assert {Path(each.file).name: each.reason[:19] for each in items["Skipped"]} == {
        "README.txt": UNKNOWN[:19],
        "book.epub": UNKNOWN[:19],
        "._resource-fork.warc": "hidden",
        "customers.csv": "a table with addres",
        "Passwords.csv": "a list of passwords",
    }


def test_no_file_is_read_twice(tmp_path):
    write_files(tmp_path, {"crawl/a": A})
    (tmp_path / "loop").symlink_to(tmp_path)
    (tmp_path / "link").symlink_to(tmp_path / "crawl/a")
    items = read_items(tmp_path, tmp_path / "crawl/a", tmp_path / "crawl")
    assert (names(items["Exchange"]), items["Problem"]) == (["a"], [])


def test_a_damaged_member_costs_only_itself(tmp_path):
    content = zipped({"a.html": "<html>first", "b.html": "<html>second"}).replace(
        b"first", b"worst"
    )
    (page,), (problem,) = read(tmp_path / "pages.zip", content)
    assert (page.body, Path(problem.file).name) == (b"<html>second", "a.html")


def test_nothing_to_import_is_an_error(tmp_path):
    assert read(tmp_path)[1][0].message == "It holds no file that can be imported."
    assert "holds no file" in read(tmp_path / "a.zip", zipped({"a.txt": "a"}))[1][0].message
    with pytest.raises(BacktrailError, match="not a file or folder"):
        read(tmp_path / "missing")


def test_a_zip_file_with_a_password_is_one_line(tmp_path):
    content = bytearray(zipped({"a.html": "<html>", "b.html": "<html>"}))
    content[content.index(b"PK\1\2") + 8] |= 1
    assert [each.message[:29] for each in read(tmp_path / "a.zip", content)[1]] == [
        "It is protected by a password"
    ]


def test_damage_in_the_first_two_gzip_members_costs_only_those(tmp_path):
    first, second = (each[:-8] + b"X" * 8 for each in (A, B))
    exchanges, problems = read(tmp_path / "a.warc.gz", first + second + C)
    assert (names(exchanges), len(problems)) == (["c"], 1)


@pytest.mark.parametrize("is_gzipped", [True, False])
@pytest.mark.parametrize("end", [1024 + 100, 1024 + 600, 20_000])
def test_a_cut_off_tar_file_keeps_its_whole_members(tmp_path, is_gzipped, end):
    page = "<link rel=canonical href=https://a.example/{}>".format
    files = {"a.html": page("a").encode(), "b.html": page("b").encode() + bytes(50_000)}
    content = gzip.decompress(tarred(files))[:end]
    content = gzip.compress(content)[:-8] if is_gzipped else content
    exchanges, problems = read(tmp_path / "takeout", content)
    assert names(exchanges) == ["a"]
    assert any("cut off" in problem.message for problem in problems)


def test_a_cut_off_gzip_file_does_not_claim_that_records_were_kept(tmp_path):
    content = gzip.compress(b"url,time_added\nhttps://a.example/b,1600000000\n")[:-8]
    exchanges, (problem,) = read(tmp_path / "links.csv.gz", content)
    assert not exchanges and "kept" not in problem.message
