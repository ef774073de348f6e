"""Saved pages that come as several files, or as several in one."""

import json
import plistlib
from datetime import UTC, datetime

import pytest

from backtrail.capture.importers.service import Importer
from backtrail.ingest.annotations import StarKeeper
from backtrail.page.urls import resolve
from tests.support.warcs import gzipped, read, read_items, record, response, write_files, zipped

URL, TIME = "https://a.example/notes/otters", datetime(2021, 6, 7, 8, 9, 10, tzinfo=UTC)
PAGE = "<!DOCTYPE html><title>Otters</title><img src=images/1.png><p>They hold hands"
COMMENT = f"""<!DOCTYPE html> <html><!--
 Page saved with SingleFile \n url: {URL} \n saved date: Mon Jun 07 2021 10:09:10 GMT+0200 (CEST)
-->"""


def singlefile_zip(root=""):
    manifest = {"originalUrl": URL, "archiveTime": "2021-06-07T08:09:10.000Z", "resources": {}}
    described = json.dumps(manifest | {"indexFilename": "index.html"})
    files = {"index.html": PAGE, "images/1.png": "png", "manifest.json": described}
    files |= {"frames/0/index.html": "<html>inner", "frames/0/manifest.json": described}
    return zipped({root + name: content for name, content in files.items()})


def test_singlefiles_date_wins_over_the_files(tmp_path):
    (page,), _ = read(tmp_path / "Otters.html", COMMENT.encode())
    assert (page.url, page.time) == (URL, TIME)


@pytest.mark.parametrize(
    "content",
    [
        singlefile_zip(),
        singlefile_zip("1623053350000_7/"),
        b"<!DOCTYPE html><html data-sfz><body hidden>Please wait...<!--%b--></html>"
        % singlefile_zip(),
        b"\x89PNG\r\n\x1a\n" + bytes(2**16) + singlefile_zip() + b"IEND",
        zipped({"Saved/Otters.zip": singlefile_zip()}),
    ],
    ids=["zip", "in a root folder", "self-extracting", "in a picture", "zipped again"],
)
def test_singlefiles_zip_is_its_page(tmp_path, content):
    items = read_items(write_files(tmp_path, {"Otters.zip.html": content}))
    page, *parts = items["Exchange"]
    assert (page.url, page.time, page.body.decode()) == (URL, TIME, PAGE)
    assert [(part.url, part.request_headers.get("sec-fetch-dest")) for part in parts] == [
        (resolve("images/1.png", URL), "image"),
        (resolve("frames/0/index.html", URL), "iframe"),
    ]
    assert items["Problem"] == items["Skipped"] == []


def test_a_cut_off_self_extracting_page_is_not_its_waiting_message(tmp_path):
    content = b"<html data-sfz><body hidden>Please wait...<!--" + singlefile_zip()[:200]
    exchanges, (problem,) = read(tmp_path / "Otters.html", content)
    assert not exchanges and "cut off" in problem.message


def resource(url, media_type, body):
    return {"WebResourceURL": url, "WebResourceMIMEType": media_type, "WebResourceData": body}


def picture(date):
    fields = {"NS.keys": [plistlib.UID(1)], "NS.objects": [plistlib.UID(2)]}
    answer = plistlib.dumps({"$objects": [fields, "Date", date]}, fmt=plistlib.FMT_BINARY)
    return resource(f"{URL}.png", "image/png", b"png") | {"WebResourceResponse": answer}


@pytest.mark.parametrize("form", [plistlib.FMT_BINARY, plistlib.FMT_XML])
def test_safaris_web_archive(tmp_path, form):
    main = resource(URL, "text/html", "café".encode("cp1252")) | {
        "WebResourceTextEncodingName": "windows-1252",
    }
    frame = {
        "WebMainResource": resource("https://b.example/", "text/html", b"inner"),
        "WebSubresources": [resource("https://b.example/a.css", "text/css", b"p {}")],
    }
    cached, fresh = (picture(f"Mon, {day} 2021 08:09:10 GMT") for day in ("03 May", "07 Jun"))
    archive = {
        "WebMainResource": main,
        "WebSubresources": [cached, fresh],
        "WebSubframeArchives": [frame],
    }
    content = plistlib.dumps(archive, fmt=form)
    (page, *parts), problems = read(tmp_path / "saved", content)
    assert (page.url, page.time, problems) == (URL, TIME, [])
    assert page.response_headers.get("content-type") == "text/html; charset=windows-1252"
    assert [(part.body, part.request_headers.get("referer")) for part in parts] == [
        *[(b"png", URL)] * 2,
        (b"inner", URL),
        (b"p {}", "https://b.example/"),
    ]
    assert "cut off" in read(tmp_path / "saved", content[:-40])[1][0].message


COPIES = {
    "singlefile.html": f"{COMMENT}whole",
    "warc/1623053350.warc.gz": gzipped(
        record("response", "https://a.example/robots.txt", b"HTTP/1.1 404 No\r\n\r\n"),
        response("notes/otters", b"crawled", Date="2021-06-07T08:09:10Z"),
        response("frame"),
    ),
    "output.html": "<html>rendered",
    "readability/content.html": "<div>readable",
}


@pytest.mark.parametrize(
    ("lacks", "kept"), list(enumerate(["whole", "crawled", "rendered", "readable", "Otters"]))
)
def test_an_archivebox_snapshot_is_one_visit(backtrail, tmp_path, lacks, kept):
    index = {"url": URL, "timestamp": "1623053350.0", "title": "Otters", "tags": "sea,fur"}
    files = dict(list(COPIES.items())[lacks:]) | {"index.json": json.dumps(index)}
    files |= {"index.html": "<html>ArchiveBox", "a.example/notes/otters.html": "<html>mirror"}
    write_files(tmp_path / "data/archive/1623053350.0", files)
    own = {"ArchiveBox.conf": "", "sources/list.csv": f"url,time_added\n{URL},1600000000"}
    report = backtrail.get(Importer).import_files([write_files(tmp_path / "data", own)])
    (visit,) = backtrail.archive.catalog.all_visits()
    assert (visit.url, visit.time, report.problems) == (URL, TIME, [])
    assert kept.encode() in backtrail.archive.read(visit.id).body
    assert [star.annotation.tags for star in backtrail.get(StarKeeper).stars()] == [("fur", "sea")]
    used = 1 + (lacks < len(COPIES))
    assert sum(each.count for each in report.skipped) == len(files) + len(own) - used


@pytest.mark.parametrize(
    ("path", "content", "kept"),
    [
        ("singlefile/singlefile.html", "<html>whole", b"whole"),
        ("wget/warc/1623053350.warc.gz", COPIES["warc/1623053350.warc.gz"], b"crawled"),
        (
            "archivewebpage/archivewebpage.wacz",
            zipped({"archive/data.warc.gz": COPIES["warc/1623053350.warc.gz"]}),
            b"crawled",
        ),
        ("dom/output.html", "<html>rendered", b"rendered"),
        ("staticfile/otters.pdf", "%PDF-1.4 downloaded", b"downloaded"),
    ],
    ids=lambda value: value if isinstance(value, str) and "/" in value else "",
)
def test_archivebox_0_9_keeps_each_copy_in_its_plugins_folder(tmp_path, path, content, kept):
    index = {"type": "Snapshot", "url": URL, "timestamp": "1623053350", "notes": "Mine"}
    lines = f"{json.dumps(index)}\n{json.dumps({'type': 'Crawl'})}\n"
    files = {"index.jsonl": lines, path: content, "pdf/output.pdf": "%PDF-1.4 printed"}
    write_files(tmp_path / "archive/users/me/snapshots/20210607/a.example/0190", files)
    own = {"index.sqlite3": "", "archive/users/me/crawls/20210607/a.example/0189/a.html": PAGE}
    items = read_items(write_files(tmp_path, own))
    (page,) = (each for each in items["Exchange"] if each.url == URL)
    assert kept in page.body and not items["Problem"]
    assert PAGE.encode() not in (each.body for each in items["Exchange"])
    assert [star.annotation.note for star in items["Starred"]] == ["Mine"]


def test_other_files_of_a_markers_name_hide_nothing(tmp_path):
    index = json.dumps({"url": URL, "timestamp": "1623053350"})
    files = {"index.json": index, "manifest.json": "[", "Preferences": "", "a.html": PAGE}
    items = read_items(write_files(tmp_path, files))
    assert (len(items["Exchange"]), len(items["Skipped"])) == (1, 3)
