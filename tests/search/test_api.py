import json

import pytest

from backtrail.search.service import Searcher
from backtrail.ui.replay_hosts import replay_url
from tests.support.exchanges import page
from tests.support.service import browse

DAY = 86400


@pytest.fixture(scope="module", autouse=True)
def visits(app):
    return browse(
        app.backtrail,
        page("https://a.example/", "Quince jam sets quickly.", title="Jam"),
        page("https://b.example/", "Quince trees like sun.", time=10 * DAY),
        page("https://c.example/a%2Fb//c?id=1&token_count=2", "First sight."),
        page("https://c.example/a%2Fb//c?id=1&token_count=2", "Second sight.", time=10 * DAY),
        page("https://c.example/a%2Fb//c?id=2", "Another page."),
    )


def found(app, **parameters):
    answer = app.client.get("/api/search", params=parameters).raise_for_status().json()
    return [result["url"] for result in answer["results"]]


def test_search_answers_all_that_the_library_finds(app):
    answer = app.client.get("/api/search?q=jam&from=&to=").json()
    assert answer == json.loads(json.dumps(app.backtrail.get(Searcher).search("jam")))
    (result,) = answer["results"]
    assert (result["title"], result["visited"]) == ("Jam", "2026-03-01T12:00:00Z")


def test_search_takes_a_period_and_a_limit(app):
    assert found(app, q="quince", **{"from": "2026-03-05"}) == ["https://b.example/"]
    assert found(app, q="quince", to="2026-03-05") == ["https://a.example/"]
    first, second = found(app, q="quince")
    assert found(app, q="quince", limit=1) == [first]
    assert found(app, q="quince", offset=1) == [second]


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("limit=many", "limit"),
        ("limit=-1", "limit"),
        ("offset=99999999999999999999", "offset"),
        ("from=soon", "'soon'"),
        ("from=2026-05-01&to=2026-04-01", "ends before it begins"),
    ],
)
def test_bad_input_names_its_cause(app, query, cause):
    response = app.client.get(f"/api/search?{query}")
    assert response.status_code == 400
    assert cause in response.json()["error"]


def test_status_counts_pages(app):
    status = app.client.get("/api/status").json()
    assert (status["running"], status["pages"], status["visits"]) == (True, 4, 5)


def test_the_description_has_the_api_and_no_page_from_another_host(app):
    paths = app.client.get("/openapi.json").json()["paths"]
    names = [parameter["name"] for parameter in paths["/api/search"]["get"]["parameters"]]
    assert names == ["q", "from", "to", "limit", "offset", "sort"]
    app.page("/docs", 404)


@pytest.mark.parametrize(
    ("path", "index"),
    [
        ("20260302000000/https://c.example/a%2Fb//c?id=1&token_count=2", 2),
        ("20260310000000/https://c.example/a%2Fb//c?id=1&token_count=2", 3),
        ("20260310000000/https:/c.example/a%2Fb//c?id=2", 4),
        ("20260310000000/https%3A%2F%2Fc.example%2Fa%252Fb%2F%2Fc%3Fid%3D2", 4),
        ("19990101000000/a.example", 0),
    ],
)
def test_a_time_and_address_open_the_nearest_replay(app, visits, path, index):
    location = app.client.get(f"/web/{path}").headers["location"]
    assert location == replay_url(app.backtrail, visits[index].id) + "?cited"


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("202/a.example", 400, "14 digits"),
        ("20261399000000/a.example", 400, "as a time"),
        ("20260301000000/", 400, "not a web address"),
        ("20260301000000/https://never.example/", 404, "not a page in the archive"),
    ],
)
def test_a_wrong_time_or_address_is_explained(app, path, status, cause):
    assert cause in app.page(f"/web/{path}", status).css_first("main").text()
