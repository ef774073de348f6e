import gzip
import json

import brotli
import pytest
import zstandard

from backtrail.ingest.redaction import redact, redact_snapshot
from backtrail.store.bodies import decoded_body
from backtrail.store.exchange import Reference
from tests.support.exchanges import exchange

SECRET = "s3cr3tXk9Qv27LmPz8Rw"
URL = "https://example.org/a"
JSON = "application/json"


@pytest.mark.parametrize(
    "name",
    [
        *("Cookie", "set-cookie", "Authorization", "Proxy-Authorization", "X-API-Key", "apikey"),
        *("X-CSRF-Token", "X-XSRF-TOKEN", "x-amz-security-token", "X-Auth", "X_Session_Id"),
        *("Ocp-Apim-Subscription-Key", "X-Archive-Orig-Set-Cookie", "Sec-WebSocket-Protocol"),
    ],
)
def test_secret_headers_go_both_ways(name):
    assert SECRET not in repr(redact(exchange(URL, headers={name: SECRET}, request={name: SECRET})))


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("Referer", "https://a:b@x.org/?password=a b", "https://x.org/?password=REDACTED"),
        ("Location", "/in#access_token=1", "/in#access_token=REDACTED"),
        ("Link", "</a?api_key=1>; rel=next, </b>", "</a?api_key=REDACTED>; rel=next, </b>"),
        ("Refresh", "0; URL='a;jsessionid=1'", "0; URL='a;jsessionid=REDACTED'"),
        ("Report-To", '{"url":"https://r/?apikey=1"}', '{"url":"https://r/?apikey=REDACTED"}'),
    ],
)
def test_addresses_in_headers_are_redacted(name, value, expected):
    assert redact(exchange(URL, headers={name: value})).response_headers.get(name) == expected


def test_a_bearer_token_goes_under_any_name():
    assert redact(exchange(URL, request={"X-Mine": f"Bearer {SECRET}"})).request_headers == ()


@pytest.mark.parametrize(
    ("encoding", "compress"),
    [("", bytes), ("gzip", gzip.compress), ("br", brotli.compress), ("zstd", zstandard.compress)],
)
def test_a_token_response_keeps_its_shape(encoding, compress):
    grant = {"access_token": SECRET, "expires_in": 60, "data": {"refreshToken": SECRET}}
    body = compress(json.dumps(grant).encode())
    stored = redact(exchange(URL, body, type=JSON, headers={"Content-Encoding": encoding}))
    assert json.loads(decoded_body(stored)) == {
        "access_token": "REDACTED",
        "expires_in": 60,
        "data": {"refreshToken": "REDACTED"},
    }
    assert stored.response_headers.get("content-length") == str(len(stored.body))
    assert redact(stored) == stored


@pytest.mark.parametrize("type", ["application/x-www-form-urlencoded", "text/html", ""])
def test_a_token_response_as_a_form(type):
    stored = redact(exchange(URL, f"access_token={SECRET}&scope=repo\n", type=type))
    assert stored.body == b"access_token=REDACTED&scope=repo\n"


def test_a_plain_token_is_a_secret_only_in_the_answer_to_signing_in():
    body = json.dumps({"token": SECRET})
    assert SECRET not in repr(redact(exchange(f"{URL}/login", body, type=JSON, method="POST")))
    assert SECRET in repr(redact(exchange(f"{URL}/feed", body, type=JSON, method="POST")))


def test_a_redirect_does_not_repeat_the_secret_in_its_body():
    target = f"/cb?code={SECRET}"
    moved = exchange(URL, f"<a href={target}>", status=302, headers={"Location": target})
    assert SECRET not in repr(redact(moved))


def test_a_revisit_does_not_name_the_secret():
    assert SECRET not in repr(redact(exchange(URL, revisit_of=Reference(url=f"/?jwt={SECRET}"))))


@pytest.mark.parametrize(
    ("type", "body"),
    [
        ("text/html", '<pre>{"access_token": "2YotnFZFEjr1zCsicMWpAA"}</pre>'),
        ("text/plain", "access_token=abc is what the server answers."),
        (JSON, json.dumps({"post": 'It gives {"access_token": "abc123"}'})),
        (JSON, json.dumps({"access_token": "Access token", "id_token": "string"})),
        ("text/javascript", 'const a = {"access_token": "abc123"}'),
    ],
)
def test_ordinary_content_is_untouched(type, body):
    headers = {
        "Access-Control-Allow-Credentials": "true",
        "X-Next-Page-Token": SECRET,
        "Content-Security-Policy": "img-src https://a.org/?x=1; default-src 'none'",
    }
    ordinary = exchange(URL, body, type=type, headers=headers)
    assert redact(ordinary) == ordinary


@pytest.mark.parametrize(
    "markup",
    [
        '<img src="https://a.org/(b)?c=d&amp;access_token=@#">',
        '<a href="//b.org/share?u=https%3A%2F%2Fa.org%2F%3Fapi_key%3D@">',
        '<p style="color: red; mask: url(&quot;?access_token=@&quot;)">',
        '<p style="mask:url(?access_token=@);color:red">',
        '<p style="top:0;mask:url(/a?access_token=@);color:red">',
        '<a title="1 > 0" href="/a?access_token=@">',
        '<style>a{mask:url("/?api_key=@")}b{mask:url(/?api_key=@)}</style>',
    ],
)
def test_a_snapshots_addresses_are_redacted_and_its_text_is_not(markup):
    kept = '<img src="data:text/plain,?password=a"><p>Call https://a.org/?api_key=YOURS'
    kept += "<pre>make_url('postgres://user:pass@host/db')</pre>"
    html = markup.replace("@", SECRET) + kept
    assert redact_snapshot(html) == markup.replace("@", "REDACTED") + kept
