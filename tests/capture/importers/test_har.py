import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backtrail.page.text import decode_text
from backtrail.store.digests import digest_of_request
from tests.support.warcs import KEY, names, read


def entry(name, content, status=200, headers=(), **request):
    return {
        "startedDateTime": "2020-01-02T04:04:05.250+01:00",
        "request": {"method": "GET", "url": f"https://a.example/{name}", "headers": []} | request,
        "response": {
            "status": status,
            "httpVersion": "http/2.0",
            "headers": [{"name": name, "value": value} for name, value in dict(headers).items()],
            "content": content,
        },
    }


def har(*entries, encoding="utf-8"):
    log = {"log": {"version": "1.2", "entries": entries}}
    return json.dumps(log, indent=1, ensure_ascii=False).encode(encoding)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_text_is_stored_as_what_it_now_is(tmp_path, encoding):
    sent = {":status": "200", "content-type": "text/html; charset=koi8-r", "content-encoding": "br"}
    content = har(entry("a", {"text": "Привет"}, headers=sent), encoding=encoding)
    (page,), _ = read(tmp_path / "export.json", content)
    assert page.response_headers == (("Content-Type", "text/html; charset=utf-8"),)
    assert decode_text(page.body, page.response_headers.get("content-type")) == "Привет"
    assert (str(page.time), page.protocol) == ("2020-01-02 03:04:05.250000+00:00", "h2")


def test_kinds_of_entry(tmp_path):
    content = har(
        entry("image", {"text": "AAE=", "encoding": "base64", "mimeType": "image/png"}),
        entry("failed", {}, status=0),
        entry("cached", {"text": "x"}, status=304),
        entry("missing", {"size": 9}),
        entry("post", {}, method="POST", postData={"params": [{"name": "a", "value": "b c"}]}),
    )
    (image, cached, missing, post), problems = read(tmp_path / "a.har", content)
    assert (image.body, image.media_type, problems) == (b"\0\1", "image/png", [])
    assert (cached.status, missing.truncated) == (200, "unspecified")
    assert (post.method, post.request_digest) == ("POST", digest_of_request(KEY, b"a=b+c"))


def test_bad_entries_and_a_cut_off_end_lose_nothing_else(tmp_path):
    content = har(entry("a", {}), {"request": 5}, entry("b", {}), entry("c", {}))[:-50]
    exchanges, problems = read(tmp_path / "a.har", content)
    assert names(exchanges) == ["a", "b"]
    assert [problem.message[:7] for problem in problems] == ["Entry 2", "Entry 4"]


@pytest.mark.parametrize("date", ["0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z"])
def test_a_date_that_stands_for_none_is_reported(tmp_path, date):
    content = har(entry("a", {}) | {"startedDateTime": date}, entry("b", {}))
    exchanges, (problem,) = read(tmp_path / "a.har", content)
    assert (names(exchanges), problem.message[:7]) == (["b"], "Entry 1")


VALUES = st.none() | st.integers() | st.text() | st.lists(st.text()) | st.just({"text": 1})


@given(st.sampled_from(["url", "method", "postData"]), VALUES, VALUES, VALUES)
def test_odd_values_never_stop_the_reading(tmp_path_factory, field, value, content, status):
    odd = [entry("x", {}, **{field: value}), entry("y", content), entry("z", {}, status)]
    exchanges, _ = read(tmp_path_factory.mktemp("har") / "a.har", har(*odd, entry("last", {})))
    assert names(exchanges)[-1] == "last"


@pytest.mark.parametrize(
    ("text", "size", "truncated"),
    [
        ("a" * 2**20, 3_000_000, "length"),
        ("a" * 2**20, 2**20, "length"),
        ("é" * 2**19 + "a", 3_000_000, "length"),
        ("a" * (2**20 + 5), 2**20 + 5, ""),
    ],
    ids=["its size", "the size that was kept", "in bytes", "whole"],
)
def test_a_body_that_firefox_cut(tmp_path, text, size, truncated):
    (page,), _ = read(tmp_path / "a.har", har(entry("a", {"text": text, "size": size})))
    assert page.truncated == truncated
