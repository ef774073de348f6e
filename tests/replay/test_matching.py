import pytest

from backtrail.ingest.redaction import redact
from backtrail.replay.matching import Matcher
from backtrail.store.archive import Archive
from backtrail.store.digests import digest_of_request
from tests.support.exchanges import exchange, page, part

SITE, HOME, DAY = "https://site.test", "https://site.test/story", 86400
JSON = "application/json"


@pytest.fixture
def recorded(tmp_path):
    """Stores a visit and other exchanges, and gives a function from request to response body."""
    archive = Archive(tmp_path, b"k", writable=True)

    def recorded(*exchanges, markup=""):
        visit = archive.catalog.visit(archive.add(page(HOME, "", markup=markup)).id)
        for each in exchanges:
            archive.add(redact(each))
        matcher = Matcher(archive, visit)

        def answer(url, method="GET", body=b"", destination="empty"):
            found = matcher.find(method, url, body, destination=destination)
            return found and archive.read(found.id).body.decode()

        return answer

    yield recorded
    archive.close()


def data(url, body="found", referrer=HOME, cache="", **rest):
    headers = {"Cache-Control": cache}
    return part(url, body, referrer, type=JSON, destination="empty", headers=headers, **rest)


def redirect(url, target, **rest):
    return exchange(url, f"to {target}", status=302, headers={"Location": target}, **rest)


def post(body, answer, key=b"k", **rest):
    return data(
        f"{SITE}/api", answer, method="POST", request_digest=digest_of_request(key, body), **rest
    )


PRIVATE = {"Cache-Control": "private"}
WITHIN_REACH = {
    "its own data": data(f"{SITE}/a", time=3),
    "data loaded an hour into reading": data(f"{SITE}/a", time=3600),
    "another origin's data": data("https://api.test/a", referrer=f"{SITE}/", time=1),
    "data for a route": data(f"{SITE}/a", referrer=f"{SITE}/route", time=50),
    "data for a route that was a page another day": data(f"{SITE}/a", referrer=f"{SITE}/other"),
    "cached data": data(f"{SITE}/a", referrer=f"{SITE}/other", cache="max-age=999999", time=-DAY),
    "a cached picture": part("https://cdn.test/a", "found", "https://else.test/", time=-90 * DAY),
    "a cached private picture": part(f"{SITE}/a", "found", f"{SITE}/", headers=PRIVATE, time=-DAY),
    "data with no request record": exchange(f"{SITE}/a", "found", type=JSON, time=20),
    "a crawled, mislabelled font": exchange(f"{SITE}/a.woff", "found", type="x/y", time=DAY),
}
OUT_OF_REACH = {
    "another page": page(f"{SITE}/a", "", time=1),
    "a page it linked to": page(f"{SITE}/a", "", request={"Referer": HOME}, time=1),
    "another page's data": data(f"{SITE}/a", referrer=f"{SITE}/other", time=1),
    "another tab's data": data("https://bank.test/a", referrer="https://bank.test/", time=1),
    "another site's cache": data(
        "https://bank.test/a", referrer="https://bank.test/", cache="max-age=999", time=-9
    ),
    "stale data": data(f"{SITE}/a", referrer=f"{SITE}/other", cache="max-age=60", time=-DAY),
    "data that had expired, in its zone": part(
        f"{SITE}/a",
        "",
        f"{SITE}/other",
        type=JSON,
        destination="empty",
        time=-DAY,
        headers={"Expires": "Sun, 01 Mar 2026 13:00:00 +0200"},
    ),
    "another day's data": data(f"{SITE}/a", time=2 * DAY),
    "another day's data with no request": exchange(f"{SITE}/a", "", type=JSON, time=DAY),
    "private data with no request": exchange("https://bank.test/a", type=JSON, headers=PRIVATE),
    "data opened in a tab": exchange(
        f"{SITE}/a", type=JSON, request={"Sec-Fetch-Dest": "document"}
    ),
    "a private picture elsewhere": part(
        "https://photos.test/a.png", "", "https://photos.test/", headers=PRIVATE
    ),
}


@pytest.mark.parametrize("wanted", WITHIN_REACH.values(), ids=WITHIN_REACH)
def test_a_visit_gets_what_it_could_have_loaded(recorded, wanted):
    assert recorded(page(f"{SITE}/other", "", time=-DAY), wanted)(wanted.url) == "found"


@pytest.mark.parametrize("wanted", OUT_OF_REACH.values(), ids=OUT_OF_REACH)
def test_a_visit_gets_nothing_else(recorded, wanted):
    answer = recorded(page(f"{SITE}/other", ""), wanted, markup="<a href=/a>")
    for destination in ("empty", "script", "iframe"):
        assert answer(wanted.url, destination=destination) is None
        assert answer(f"{wanted.url}?_=1", destination=destination) is None


def test_frames_that_were_filed_as_pages_still_show_but_cannot_be_fetched(recorded):
    frames = [
        exchange(f"{SITE}/declared", "frame", time=1),
        exchange(f"{SITE}/scripted", "frame", request={"Referer": HOME}, time=1),
        exchange("https://widget.test/", "frame", time=1),
    ]
    answer = recorded(*frames, markup="<iframe src=declared></iframe>")
    assert [answer(frame.url, destination="iframe") for frame in frames] == ["frame"] * 3
    assert [answer(frame.url) for frame in frames] == [None] * 3


def test_a_frames_requests_are_its_pages(recorded):
    frame = part("https://w.test/f", "", f"{SITE}/", type="text/html", destination="iframe")
    answer = recorded(frame, data("https://w.test/d", referrer=frame.url))
    assert answer("https://w.test/d") == "found"


def test_its_own_load_beats_a_nearer_time_and_a_whole_body_beats_both(recorded):
    answer = recorded(
        data(f"{SITE}/a", "previous load", time=-1),
        data(f"{SITE}/a", "this load", time=4),
        part(f"{SITE}/b", "cut", HOME, truncated="disconnect"),
        part(f"{SITE}/b", "far", HOME, time=-9 * DAY),
        part(f"{SITE}/b", "near", HOME, time=-DAY),
    )
    assert (answer(f"{SITE}/a"), answer(f"{SITE}/b")) == ("this load", "near")


@pytest.mark.parametrize(
    ("stored", "asked", "matches"),
    [
        ("a=1&b=2", "b=2&a=1", True),
        ("_=1700000000000", "_=1700000000999", True),
        ("1700000000", "1700000005", True),
        ("x=0.123456789", "x=0.987654321", True),
        ("z=k3j2h4g5", "z=9f8e7d6c", True),
        ("url=a.png&w=640", "url=a.png&w=1080", True),
        ("access_token=abcdefghijklmnop", "access_token=ponmlkjihgfedcba", True),
        ('log={"on":1772366401090}', 'log={"on":1772366402345}', True),  # NOON is 1772366400
        ('ask={"user":1700000000}', 'ask={"user":1700000001}', False),
        ("id=1772366401", "id=1772366402", False),
        ("id=1", "id=2", False),
        ("id=1700000000", "id=1700000001", False),
        ("url=a.png&w=640", "url=b.png&w=640", False),
        ("page=1&_=1", "page=2&_=1", False),
        ("", "sort=price", False),
    ],
)
def test_the_nearest_query_must_ask_for_the_same_thing(recorded, stored, asked, matches):
    answer = recorded(data(f"{SITE}/a?{stored}"))
    assert answer(f"{SITE}/a?{asked}") == ("found" if matches else None)


def test_a_post_matches_by_its_body(recorded):
    answer = recorded(post(b"a", "first"), post(b"b", "second", time=1), data(f"{SITE}/api", "get"))
    assert [answer(f"{SITE}/api", "POST", body) for body in (b"b", b"a")] == ["second", "first"]
    assert (answer(f"{SITE}/api"), answer(f"{SITE}/api", "PUT", b"a")) == ("get", None)


def test_posts_from_another_home_match_in_order(recorded):
    answer = recorded(post(b"a", "first", b"other"), post(b"b", "second", b"other", time=1))
    answers = [answer(f"{SITE}/api", "POST", body) for body in (b"a", b"b", b"b", b"a")]
    assert answers == ["first", "second", "second", "first"]


def test_redirects_never_loop(recorded):
    answer = recorded(
        redirect(f"{SITE}/self", "/self"),
        data(f"{SITE}/self", "itself", time=2),
        redirect(f"{SITE}/a", "/cookie"),
        redirect(f"{SITE}/cookie", "/a", time=1),
        data(f"{SITE}/a", "second try", time=2),
        redirect(f"{SITE}/x", "/y"),
        redirect(f"{SITE}/y", "/x"),
        redirect("http://site.test/p", "https://www.site.test/p"),
        data("https://www.site.test/p"),
    )
    assert [answer(f"{SITE}/{path}") for path in ("self", "a", "x")] == [
        "itself",
        "second try",
        None,
    ]
    assert answer("http://site.test/p") == "to https://www.site.test/p"


def test_the_other_scheme_answers_only_when_the_one_asked_for_was_not_recorded(recorded):
    answer = recorded(
        part("http://cdn.test/old.png", "plain only", HOME),
        part("http://cdn.test/both.png", "plain", HOME),
        part("https://cdn.test/both.png", "secure", HOME),
    )
    assert answer("https://cdn.test/old.png") == "plain only"
    assert answer("https://cdn.test/both.png") == "secure"
