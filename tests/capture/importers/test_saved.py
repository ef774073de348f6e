import os

import pytest

from backtrail.page.urls import resolve
from tests.support.warcs import read, read_items, zipped

URL = "https://a.example/news/story?id=1&p=2"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "html",
    [
        f"<!DOCTYPE html>\n<!-- saved from url=(0037){URL} -->\n<link rel=canonical href=//b.org>",
        f"<html><!--\n Page saved with SingleFile \n url: {URL} \n saved date: x\n-->",
        "<!-- saved from url=(0014)about:internet --><html>"
        f'<link href="{URL.replace("&", "&amp;")}" rel="canonical">',
    ],
)
def test_the_original_address(tmp_path, html, encoding):
    (page,), _ = read(tmp_path / "page", html.encode(encoding))
    assert (page.url, page.media_type, page.body) == (URL, "text/html", html.encode(encoding))


@pytest.mark.parametrize(
    ("name", "content", "media_type"),
    [
        ("a #1.html", b"<p>a fragment", "text/html"),
        ("paper", b"%PDF-1.7 ...", "application/pdf"),
    ],
)
def test_a_made_up_address_and_time_stay_when_the_file_moves(tmp_path, name, content, media_type):
    (tmp_path / name).write_bytes(content)
    os.utime(tmp_path / name, (0, 1_600_000_000))
    (first,), _ = read(tmp_path / name)
    (tmp_path / "moved").mkdir()
    assert read((tmp_path / name).rename(tmp_path / "moved" / name)) == ([first], [])
    assert first.url.startswith("https://saved.invalid/")
    assert (first.media_type, first.time.timestamp()) == (media_type, 1_600_000_000)


@pytest.mark.parametrize(
    ("folder", "written"),
    [("Tom & Zoë_files", "./Tom &amp; Zoë_files"), ("a b-Dateien", "a%20b-Dateien")],
)
def test_resources_are_where_the_page_will_ask_for_them(tmp_path, folder, written):
    (tmp_path / folder).mkdir()
    (tmp_path / "other_files").mkdir()
    (tmp_path / "other_files" / "private.bin").write_text("x")
    files = {"app.js.download": "1", "css": "@font-face {}", "frame.html": "<p>", "i.png": "x"}
    for name, content in files.items():
        (tmp_path / folder / name).write_text(content)
    (tmp_path / folder / "link").symlink_to(tmp_path / "other_files" / "private.bin")
    html = f'<!-- saved from url=(0037){URL} --><html><img src="{written}/i.png">'
    (_, *parts), _ = read(tmp_path / "renamed.html", html.encode())
    assert [(part.media_type, part.request_headers.get("sec-fetch-dest")) for part in parts] == [
        ("text/javascript", "script"),
        ("text/css", "style"),
        ("text/html", "iframe"),
        ("image/png", "image"),
    ]
    assert parts[-1].url == resolve(f"{folder}/i.png", URL)
    assert read(tmp_path) == read(tmp_path / "renamed.html")
    globbed = read_items(*sorted(tmp_path.iterdir()))["Exchange"]
    assert globbed == read(tmp_path / "renamed.html")[0]


MHTML = b"""From: <Saved by Blink>
Subject: A page
Date: Thu, 2 Jan 2020 04:04:05 +0100
MIME-Version: 1.0
Content-Type: multipart/related;
\ttype="text/html"; boundary="B"

--B
Content-Type: text/html; charset=windows-1252
Content-Transfer-Encoding: quoted-printable
Content-Location: https://a.example/
 story

<link href=3D"cid:css-1@mhtml.blink"><iframe src=3D"cid:frame-1"></iframe>caf=E9
--B
Content-Type: text/css
Content-Location: cid:css-1@mhtml.blink

p {}
--B
Content-Type: text/html
Content-ID: <frame-1>
Content-Location: https://b.example/frame

<p>inner
--B
Content-Type: image/png
Content-Transfer-Encoding: base64
Content-Location: i.png

AAE=
--B--
"""


@pytest.mark.parametrize("content", [MHTML, b"\xef\xbb\xbf" + MHTML.replace(b"\n", b"\r\n")])
def test_mhtml(tmp_path, content):
    (page, css, frame, image), problems = read(tmp_path / "a.mht", content)
    assert (page.url, page.time.hour, problems) == ("https://a.example/story", 3, [])
    assert page.response_headers.get("content-type") == "text/html; charset=windows-1252"
    expected = f'<link href="{css.url}"><iframe src="https://b.example/frame"></iframe>café'
    assert page.body == expected.encode("cp1252")
    assert (css.body, frame.request_headers.get("sec-fetch-dest")) == (b"p {}", "iframe")
    assert (image.url, image.body) == ("https://a.example/i.png", b"\0\1")


def test_cut_off_mhtml(tmp_path):
    exchanges, (problem,) = read(tmp_path / "a.mht", MHTML[:-9])
    assert [exchange.truncated for exchange in exchanges] == ["", "", "", "unspecified"]
    assert "cut off" in problem.message


def test_mhtml_as_chromium_saves_it(tmp_path, chromium):
    tab = chromium.new_page()
    html = "<meta charset=utf-8><style>p{color:red}</style><p>Zoë's otters<iframe srcdoc=inner>"
    tab.route("**/*", lambda route: route.fulfill(body=html, content_type="text/html"))
    tab.goto("http://saved.localhost/story")
    saved = tab.context.new_cdp_session(tab).send("Page.captureSnapshot")["data"]
    (page, *parts), problems = read(tmp_path / "a.mhtml", saved.encode())
    assert (page.url, problems) == ("http://saved.localhost/story", [])
    assert "Zoë's otters".encode() in page.body
    assert {part.media_type for part in parts} == {"text/css", "text/html"}
    assert all(part.url.encode() in page.body for part in parts)


def test_a_page_and_its_folder_as_a_mac_zips_them(tmp_path):
    html = f'<!-- saved from url=(0037){URL} --><html><img src="Zoë_files/i.png">'
    content = zipped({"ZoXX.html": html, "ZoXX_files/i.png": "x", "__MACOSX/._a": "x"})
    (_, picture), problems = read(tmp_path / "a.zip", content.replace(b"ZoXX", "Zoë".encode()))
    assert (picture.url, problems) == (resolve("Zoë_files/i.png", URL), [])
