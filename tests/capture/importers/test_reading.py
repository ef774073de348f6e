import gzip
import zipfile

import pytest

from backtrail.capture.importers.reading import find_archives, read_exchanges
from backtrail.errors import BacktrailError
from backtrail.store import streams as stream
from tests.support.warcs import KEY, gzipped, names, read, response, zipped

A, B, C = (gzipped(response(name)) for name in "abc")
WACZ = zipped({"archive/1.warc.gz": A + B + C, "pages/pages.jsonl": "{}", "index.html": "<html>"})


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("words.warc.gz", gzip.compress(b"just words")),
        ("not-found.warc.gz", b"<html>404"),
        ("photo.jpg", b"\xff\xd8\xff\0"),
        ("binary.txt", b"abc\0\1\2"),
        ("notes.txt", b"An idea.\nAnother, from https://a.example/\n"),
        ("data.json", b'{"a": 1}'),
        ("letter.docx", zipped({"word/document.xml": "<a/>"})),
        ("line\nbreak", b"x"),
    ],
)
def test_a_file_that_is_no_archive_is_one_line(tmp_path, name, content):
    exchanges, (problem,) = read(tmp_path / name, content)
    assert not exchanges
    assert "WARC, ARC" in str(problem)
    assert "\n" not in str(problem)


def test_a_list_of_addresses_points_to_add(tmp_path):
    exchanges, (problem,) = read(tmp_path / "list.txt", b"https://a.example/\r\nb.example\r\n")
    assert not exchanges
    assert problem.message.endswith("backtrail add < FILE")


def test_an_empty_or_unreadable_file_is_one_line(tmp_path):
    assert read(tmp_path / "empty.warc", b"")[1][0].message == "It is empty."
    assert read(tmp_path / "gone.warc")[1][0].message.startswith("Cannot read it: ")


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_nested_wacz_with_progress(tmp_path, compression):
    members = {"inner.wacz": WACZ, "2.warc": response("d"), "__MACOSX/._2.warc": "x"}
    path, steps = tmp_path / "a.wacz", []
    path.write_bytes(zipped(members, compression))
    assert names(read_exchanges(path, KEY, steps.append)) == ["a", "b", "c", "d"]
    assert sum(steps) == path.stat().st_size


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


def test_folders(tmp_path):
    files = {
        "crawl/no-suffix": A,
        "crawl/broken.warc": b"?",
        "crawl/README.txt": b"About this crawl",
        "crawl/._resource-fork.warc": b"?",
        "notes/deep/ideas.txt": b"An idea",
        "notes/photo.jpg": b"\xff\xd8",
        "notes/letter.docx": zipped({"word/document.xml": "<a/>"}),
        ".git/page.html": b"<html>",
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content)
    (tmp_path / "loop").symlink_to(tmp_path)
    found = find_archives([tmp_path, tmp_path / "crawl/no-suffix"])
    assert [path.name for path in found] == ["broken.warc", "no-suffix"]


def test_nothing_to_import_is_an_error(tmp_path):
    with pytest.raises(BacktrailError, match="holds no file"):
        find_archives([tmp_path])
    with pytest.raises(BacktrailError, match="not a file or folder"):
        find_archives([tmp_path / "missing"])
