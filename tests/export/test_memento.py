import gzip
import json
from urllib.parse import unquote
from xml.etree import ElementTree

import httpx
import pytest

from backtrail.replay.library import Library
from tests.support.exchanges import exchange, note, page
from tests.support.service import browse

URL = "https://www.a.test/p?x=1,2"
DAY = 86_400


@pytest.fixture(scope="module", autouse=True)
def archive(app):
    hostile = "<script>document.title = 'ran'</script>"
    browse(
        app.backtrail,
        page(URL, "first", title="Still", markup=hostile, time=0.9),
        exchange(URL, gzip.compress(b"second"), headers={"Content-Encoding": "gzip"}, time=9 * DAY),
        exchange("http://a.test/", status=301, headers={"Location": URL}),
        page("https://sub.a.test/", "below"),
        page("https://a.test.evil.test/", "elsewhere"),
    )


def test_the_timegate_leads_to_the_nearest_memento(app):
    asked = {"Accept-Datetime": "Mon, 02 Mar 2026 00:00:00 GMT"}
    gate = app.client.head(f"/timegate/{URL}", headers=asked)
    assert (gate.status_code, gate.headers["vary"]) == (302, "accept-datetime")
    assert f'<{URL}>; rel="original"' in gate.headers["link"]
    assert "memento-datetime" not in gate.headers
    memento = app.client.get(gate.headers["location"])
    assert memento.headers["memento-datetime"] == "Sun, 01 Mar 2026 12:00:00 GMT"
    assert "first" in memento.text
    assert app.client.get(f"/timegate/{URL}", follow_redirects=True).text == "second"
    for unreadable in ("?", f"Mon, 02 Mar {'9' * 20} 00:00:00 GMT"):
        refusal = app.client.get(f"/timegate/{URL}", headers={"Accept-Datetime": unreadable})
        assert refusal.status_code == 400
    assert app.client.get("/timegate/https://nowhere.test/").status_code == 404


def test_the_timemap_lists_every_memento(app):
    timemap = app.client.get(f"/timemap/link/{URL}")
    assert timemap.headers["content-type"] == "application/link-format"
    assert timemap.text.replace(app.url, "").splitlines() == [
        f'<{URL}>; rel="original",',
        f'</timegate/{URL}>; rel="timegate",',
        f'</timemap/link/{URL}>; rel="self"; type="application/link-format",',
        f'</web/20260301120000id_/{URL}>; rel="first memento"; '
        'datetime="Sun, 01 Mar 2026 12:00:00 GMT",',
        f'</web/20260310120000id_/{URL}>; rel="last memento"; '
        'datetime="Tue, 10 Mar 2026 12:00:00 GMT"',
    ]


def test_a_page_that_is_known_from_its_snapshots_has_a_memento_for_each_visit(app):
    def snapshot(address, text, time, about=""):
        taken = note(address, f"<p>{text}", "snapshot", about, type="text/html", time=time)
        return browse(app.backtrail, taken)[0]

    url = "https://seen.test/page"
    snapshot(url, "Later in that visit", 5, about=snapshot(url, "As first seen", 0).id)
    snapshot(f"{url}#/route", "Another page", 10)
    browse(app.backtrail, page(url, "As sent", time=DAY))
    assert app.client.get(f"/timemap/link/{url}").text.count('memento"') == 2
    assert app.client.get(f"/web/20260301120010id_/{url}").text == "<p>As first seen"
    assert "As sent" in app.client.get(f"/timegate/{url}", follow_redirects=True).text
    lines = app.client.get("/cdx", params={"url": url, "fl": "urlkey,timestamp,status"}).text
    assert lines.splitlines() == [f"test,seen)/page 2026030{day}120000 200" for day in (1, 2)]


def test_the_latest_body_is_a_snapshot_that_came_after_the_last_response(app):
    url = "https://later.test/"
    browse(
        app.backtrail, page(url, "Old"), note(url, "New", "snapshot", type="text/html", time=DAY)
    )
    assert app.client.get(f"/timegate/{url}", follow_redirects=True).text == "New"
    assert app.backtrail.get(Library).body(url) == (b"New", True)


def test_a_memento_runs_nothing_and_redirects_only_within_the_archive(app, tab):
    tab.goto(f"{app.url}/web/20260301120000id_/http://a.test/")
    assert (tab.url, tab.title()) == (f"{app.url}/web/20260301120000id_/{URL}", "Still")


def test_a_memento_cannot_be_a_script_of_the_app(app):
    answer = app.client.get(f"/web/20260301120000id_/{URL}", headers={"Sec-Fetch-Dest": "script"})
    assert answer.status_code == 400


def test_a_memento_is_sound_however_its_server_answered(app):
    browse(
        app.backtrail,
        exchange("https://odd.test/type", "body", type="text/css\x00"),
        exchange("https://odd.test/empty", "stray", type="text/css", status=204),
    )
    site = "/web/20260301120000id_/https://odd.test"
    odd, empty = app.client.get(f"{site}/type"), app.client.get(f"{site}/empty")
    assert (odd.headers["content-type"], odd.text) == ("application/octet-stream", "body")
    assert (empty.status_code, empty.text) == (204, "")


@pytest.mark.parametrize(
    ("query", "keys"),
    [
        ({"url": "a.test/p?x=1,2"}, ["test,a)/p?x=1,2"] * 2),
        ({"url": "a.test/p*", "to": "20260301"}, ["test,a)/p?x=1,2"]),
        ({"url": "a.test", "matchType": "host", "limit": 2}, ["test,a)/", "test,a)/p?x=1,2"]),
        ({"url": "*.a.test", "to": "2026030112"}, ["test,a)/", "test,a)/p?x=1,2", "test,a,sub)/"]),
        ({"url": "*.a.test", "to": "202602"}, []),
        ({"url": "*.a.test", "from": "2027"}, []),
    ],
)
def test_cdx_queries(app, query, keys):
    lines = [line.split(" ", 2) for line in app.client.get("/cdx", params=query).text.splitlines()]
    assert [key for key, _, _ in lines] == keys
    assert all(json.loads(fields)["digest"].startswith("sha256:") for _, _, fields in lines)


@pytest.mark.parametrize(
    "asked", ["spelt.test/%C3%A9TUDE/a%20b?y=2&x=%41", "spelt.test//étude/A b/?x=a&y=2"]
)
def test_cdx_finds_an_address_however_it_is_spelt(app, asked):
    browse(app.backtrail, page(url := "https://www.spelt.test/étude/a%20B?x=A&y=2", "text"))
    found = app.client.get("/cdx", params={"url": asked, "fl": "url"}).text
    assert unquote(found).splitlines() == [unquote(url)]


def test_only_the_search_engine_description_is_open(app):
    for path in (f"/timegate/{URL}", f"/timemap/link/{URL}", "/cdx?url=a.test"):
        assert httpx.get(app.url + path).status_code == 401
    link = app.page("/").css_first("link[rel=search]").attributes["href"]
    description = ElementTree.fromstring(httpx.get(app.url + link).content)
    assert description.find("{*}Url").get("template") == f"{app.url}/?q={{searchTerms}}"


@pytest.mark.parametrize(
    ("query", "lines"),
    [
        ("output=json&fl=timestamp&closest=20260308", ['{"timestamp": "20260310120000"}']),
        ("fl=timestamp,statuscode&sort=reverse", ["20260310120000 200"]),
        ("fl=original&filter=!status:20&filter==mime:text/html", ["http://a.test/"]),
        ("filter==mime:text", []),
    ],
)
def test_cdx_honours_pywbs_parameters(app, query, lines):
    assert app.client.get(f"/cdx?url=a.test/*&limit=1&{query}").text.splitlines() == lines


@pytest.mark.parametrize(
    "query", ["output=link", "fl=size", "filter=~url:.*", "collapse=digest", "closest=soon"]
)
def test_cdx_refuses_what_it_would_ignore(app, query):
    assert app.client.get(f"/cdx?url=a.test&{query}").status_code == 400


@pytest.mark.parametrize(("stamp", "text"), [("2026", "second"), ("20260301", "first")])
def test_a_short_timestamp_means_the_end_of_its_period(app, stamp, text):
    assert text in app.client.get(f"/web/{stamp}id_/{URL}").text
    assert app.client.get(f"/web/{stamp}/{URL}").is_redirect
