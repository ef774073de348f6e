import pytest

from backtrail.replay.server import MAX_REQUEST_BYTES
from backtrail.store.exchange import Event, Source
from tests.support.exchanges import exchange, page, part


@pytest.mark.parametrize(
    ("wanted", "status", "body", "content_range"),
    [
        ("bytes=2-4", 206, "234", "bytes 2-4/10"),
        ("bytes=7-", 206, "789", "bytes 7-9/10"),
        ("bytes=-2", 206, "89", "bytes 8-9/10"),
        ("bytes=8-99", 206, "89", "bytes 8-9/10"),
        ("bytes=10-", 416, "", "bytes */10"),
        ("bytes=0-1,4-5", 200, "0123456789", None),
    ],
)
def test_ranges_come_from_the_whole_body(stage, new_site, wanted, status, body, content_range):
    film = part(f"{new_site}/film", "0123456789", new_site, type="video/mp4", destination="video")
    response = stage.ask(stage.record(page(new_site, ""), film), film.url, "video", range=wanted)
    assert (response.status_code, response.text) == (status, body)
    assert response.headers.get("content-range") == content_range


def test_a_part_stands_for_its_file_only_if_it_is_the_start(stage, new_site):
    def piece(name, span):
        headers = {"Content-Range": f"bytes {span}/99"}
        return part(f"{new_site}/{name}", "abc", new_site, status=206, headers=headers)

    visit = stage.record(page(new_site, ""), piece("start", "0-2"), piece("middle", "5-7"))
    start = stage.ask(visit, f"{new_site}/start")
    assert (start.text, start.headers["backtrail-truncated"]) == ("abc", "true")
    assert stage.ask(visit, f"{new_site}/middle").status_code == 404


def test_a_line_end_beyond_the_declared_length_is_not_served(stage, new_site):
    font = part(f"{new_site}/a", "wOFF\r\n", new_site, headers={"Content-Length": "4"})
    assert stage.ask(stage.record(page(new_site, ""), font), font.url).text == "wOFF"


def test_a_bare_domain_leads_to_the_page_that_it_redirected_to(stage):
    visit = stage.record(
        page("https://www.bare.test/", "", time=2),
        exchange("http://bare.test/", status=301, headers={"Location": "https://bare.test/"}),
        exchange("https://bare.test/", status=301, headers={"Location": "/"}),
        exchange(
            "https://bare.test/", status=301, headers={"Location": "//www.bare.test/"}, time=1
        ),
    )
    response = stage.send(
        f"{stage.viewer(visit)}follow?url=http://bare.test",
        sec_fetch_dest="document",
        sec_fetch_site="same-origin",
    )
    assert response.headers["location"] == stage.viewer(visit)


def test_a_visit_known_only_from_history_has_no_copy(stage, new_site):
    visit = stage.record(exchange(new_site, source=Source.HISTORY, event=Event("history")))
    for response in (stage.send(stage.viewer(visit)), stage.client.get(f"/read/{visit.id}")):
        assert (response.status_code, "not archived" in response.text) == (404, True)
    assert stage.ask(visit, visit.url, "iframe").status_code == 404


def test_a_fetched_copy_says_so(stage, new_site):
    fetched = stage.record(page(new_site, "", source=Source.FETCHED))
    browsed = stage.record(page(new_site, "", time=5))
    said = ["Fetched" in stage.send(stage.viewer(visit)).text for visit in (fetched, browsed)]
    assert said == [True, False]


def test_odd_requests_get_an_answer(stage, new_site):
    visit = stage.record(page(new_site, ""))
    authority = stage.hosts(visit).authority
    for host in (
        "x",
        "a.ftp",
        "a.http-99999999",
        "ipv6---literal.https",
        "abridged-1.http",
        "%.http",
    ):
        assert stage.send(f"http://{host}.{authority}/%ff?%00").status_code == 404
    script = f"{stage.viewer(visit)}follow?url=javascript:alert(1)"
    assert stage.send(script, sec_fetch_dest="document", sec_fetch_site="none").status_code == 400
    too_much = bytes(MAX_REQUEST_BYTES + 1)
    assert stage.ask(visit, visit.url, method="POST", content=too_much).status_code == 413
