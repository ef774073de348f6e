"""Secrets in bodies go, and everything else stays as it was."""

import base64
import gzip
import json
from dataclasses import replace
from html import escape
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backtrail.ingest.redaction import redact
from backtrail.ingest.url_secrets import redact_url
from backtrail.store.bodies import decoded_body
from backtrail.store.exchange import Event, Source
from tests.support.exchanges import exchange

SECRET = "s3cr3tXk9Qv27LmPz8Rw"
JWT = f"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjM0NTY3ODkwIn0.{SECRET}"
CARD = "4539 5787 6362 1486"
URL = "https://example.org/a"
HTML, JSON, XML = "text/html", "application/json", "application/xml"

LEAKS = [
    (HTML, '<input type="password" name="x" value="@">'),
    (HTML, "<INPUT VALUE=@ TYPE=PASSWORD>"),
    (HTML, "<input value='@' name='user[password_confirmation]'>"),
    (HTML, '<input type="hidden" name="csrfmiddlewaretoken" value="@">'),
    (HTML, '<input title="a > b" name="_token" type="hidden" value="@">'),
    (HTML, '<meta content="@" name="csrf-token">'),
    (HTML, '<meta name="_csrf" content="@"><a href="/out?t=@">Out</a>'),
    (HTML, '<form><input type="hidden" name="SAMLResponse" value="PHNh\n@+/=="></form>'),
    (HTML, '<form><input type="hidden" name="code" value="@"><input name="state"></form>'),
    (HTML, f'<input type="hidden" name="id_token" value="{JWT}">'),
    (HTML, '<textarea name="api_key">@</textarea>'),
    (HTML, '<body hx-headers=\'{"X-CSRFToken": "@"}\'>'),
    (HTML, '<div data-props="{&quot;accessToken&quot;:&quot;@&quot;}">'),
    (HTML, '<div title="<b>" data-api-key="@">'),
    (HTML, "<script>window.config = {\n  name: 'A b',\n  apiKey: '@'\n}</script>"),
    (HTML, '<script>if (a<b) fetch(u, {headers: {Authorization: "Bearer @"}})</script>'),
    (HTML, '<script>JSON.parse("{\\"user\\": {\\"refresh_token\\": \\"@\\"}}")</script>'),
    (HTML, '<script>push([1,"a b\\n2:[{\\"accessToken\\":\\"@\\"}]"])</script>'),
    (HTML, f'<script>start("{JWT}")</script>'),
    (HTML, '<a href="https://example.org/auth/magic/@">https://example.org/auth/magic/@</a>'),
    (HTML, '<img src="/a.png?size=2&amp;access_token=@">'),
    (HTML, '<img src="/qr?d=otpauth%3A%2F%2Ftotp%2Fa%3Fsecret%3D@"><p>Or type <b>@</b>'),
    (HTML, "<p>otpauth://totp/Shop:ada?secret=@&amp;issuer=Shop</p>"),
    (JSON, '{"data": {"login": {"token": "@"}}}'),
    (JSON, '{"private_key": "-----BEGIN PRIVATE KEY-----\\n@\\n-----END PRIVATE KEY-----\\n"}'),
    (JSON, '{"Credentials": {"SecretAccessKey": "a\\/@"}}'),
    (JSON, '{"user": {"password": "@"}}'),
    (JSON, '{"api_keys": ["0123456789abcdef", "@"]}'),
    (JSON, '{"recovery_codes": [\n "ab12-cd34",\n "@"\n]}'),
    (JSON, '[{"name": "STRIPE_SECRET", "value": "@"}]'),
    (JSON, '{"uri": "otpauth://totp/a?issuer=b\\u0026secret=@"}'),
    (JSON, '{"link": "https:\\/\\/example.org\\/login\\/@"}'),
    (JSON, '{"db": "postgres://ada:@' + "%40" + '@host/db"}'),
    (JSON, '{"html": "<input name=\\"authenticity_token\\" value=\\"@\\">"}'),
    (XML, "<Credentials><sts:SessionToken>\n @\n</sts:SessionToken></Credentials>"),
    (XML, "<user><password><![CDATA[@]]></password></user>"),
    (XML, '<settings><add key="ClientSecret" value="@"/></settings>'),
    ("text/event-stream", 'data: {"session_token": "@"}\n\n'),
]
KEPT = [
    (HTML, f'<pre>{{"api_key": "{SECRET}", "jwt": "{JWT}"}}</pre>'),
    (HTML, f"<p>Set <code>password='{SECRET}'</code>, then open /login/{SECRET}.</p>"),
    (HTML, f'<pre>&lt;input type="password" value="{SECRET}"&gt;</pre>'),
    (HTML, f"<code>otpauth://totp/a?secret={SECRET}</code>"),
    (HTML, f"<textarea>apiKey: '{SECRET}'</textarea>"),
    (HTML, f'<div data-copy="export the key\napi_key = &quot;{SECRET}&quot;">'),
    (HTML, "<p>Pay with the test card 4242 4242 4242 4242 to try it.</p>"),
    (HTML, "<td>Visa card<td>4242424242424242<td>4000056655665556<td>5555555555554444"),
    (HTML, '<input name="card" placeholder="4242 4242 4242 4242">'),
    (HTML, '<input type="password" value=""><input type="submit" name="password" value="Go">'),
    (HTML, '<meta name="csrf-param" content="authenticity_token">'),
    (HTML, '<input type="hidden" name="code" value="summer-sale">'),
    (HTML, '<script>const ACCESS_TOKEN = "access_token", url = "/a?token=" + token</script>'),
    (JSON, json.dumps({"post": f"Run this:\n\nclient(api_key='{SECRET}')"})),
    (JSON, json.dumps({"sample": f'{{\n  "api_key": "{SECRET}"\n}}'})),
    (JSON, '{"password": "Passwort", "newPassword": "Neues Passwort", "apiKey": "YOUR_API_KEY"}'),
    (JSON, f'{{"nextPageToken": "{SECRET}", "items": [{{"token": "{SECRET}", "key": "a1"}}]}}'),
    (JSON, '{"id": 4539578763621486, "code": "A1B2C3D4E5F6G7H8I9"}'),
    (XML, f"<item><![CDATA[<pre><password>{SECRET}</password></pre>]]></item>"),
    ("text/javascript", f'var a = {{apiKey: "{SECRET}"}}'),
    ("text/plain", f'api_key = "{SECRET}"'),
]


def stored(body, type=HTML, url=URL, **rest):
    cleaned = redact(exchange(url, body, type=type, **rest))
    assert redact(cleaned) == cleaned
    return decoded_body(cleaned).decode()


@pytest.mark.parametrize(("type", "template"), LEAKS)
def test_a_secret_goes(type, template):
    body = stored(template.replace("@", SECRET).replace(f"{SECRET}host", "@host"), type)
    assert SECRET not in body
    if type == JSON:
        json.loads(body)


@pytest.mark.parametrize(("type", "body"), KEPT)
def test_prose_samples_and_labels_stay(type, body):
    assert stored(body, type) == body


def test_size_and_encoding_make_no_difference():
    data = json.dumps({"filler": "word " * 400_000, "accessToken": SECRET})
    packed = gzip.compress(data.encode(), 1)
    assert SECRET not in stored(packed, JSON, headers={"Content-Encoding": "gzip"})
    wide = redact(
        exchange(URL, f"\ufeff<a><ApiKey>{SECRET}</ApiKey>é".encode("utf-16-le"), type=XML)
    )
    assert wide.body.decode("utf-16").startswith("<a><ApiKey>REDACTED-")
    legacy = redact(exchange(URL, b"\xe9<meta name=csrf content=%b>\xff" % SECRET.encode()))
    assert legacy.body[:1] + legacy.body[-1:] == b"\xe9\xff"


@pytest.mark.parametrize(
    ("type", "template", "expected"),
    [
        (HTML, "<th>Card</th><td>@</td>", "<th>Card</th><td>REDACTED</td>"),
        (HTML, '<input name="cc" value="#">', '<input name="cc" value="REDACTED">'),
        (
            JSON,
            '{"card": {"number": "#", "cvc": "737"}}',
            '{"card": {"number": "REDACTED", "cvc": "REDACTED"}}',
        ),
        (JSON, '{"pan": #, "cvv": 737}', '{"pan": 0' + " " * 15 + ', "cvv": 0  }'),
    ],
)
def test_card_numbers(type, template, expected):
    assert stored(template.replace("@", CARD).replace("#", CARD.replace(" ", "")), type) == expected


@pytest.mark.parametrize(
    "sent",
    [
        {"request": {"Cookie": f"lang=en; sessionid={SECRET}"}},
        {"request": {"Cookie": f"connect.sid=s%3A{SECRET}.signature"}},
        {"request": {"Cookie": f"unheard_of={SECRET}"}},
        {"request": {"Authorization": f"Bearer {SECRET}"}},
        {
            "request": {
                "Authorization": "Basic " + base64.b64encode(b"a:" + SECRET.encode()).decode()
            }
        },
        {"request": {"Referer": f"{URL}?token={SECRET}"}},
        {"headers": {"Set-Cookie": f"sid={SECRET}; HttpOnly"}},
        {"url": f"{URL}?access_token={SECRET}"},
        {"url": f"https://example.org/magic/{SECRET}"},
        {"request_start": f"user=ada&user%5Bpassword%5D={SECRET}".encode()},
        {"request_start": json.dumps({"variables": {"newPassword": SECRET}}).encode()},
        {"request_start": f'--b\r\nA: b; name="pwd"\r\n\r\n{SECRET}\r\n--b--'.encode()},
    ],
)
@pytest.mark.parametrize("type", [HTML, "text/plain", "text/javascript"])
def test_what_was_sent_goes_wherever_a_body_repeats_it(sent, type):
    cleaned = redact(exchange(**{"url": URL} | sent, body=f"<pre>Got {SECRET}.</pre>", type=type))
    assert SECRET not in repr(cleaned)
    assert (cleaned.body[:9], cleaned.body[-7:], cleaned.request_start) == (
        b"<pre>Got ",
        b".</pre>",
        b"",
    )


def test_a_password_goes_in_every_spelling_and_leaves_no_fingerprint():
    password = 'p&ss/"wörd" 7'
    body = " ".join([escape(password), quote(password, safe=""), json.dumps(password)])
    typed = f"password={quote(password)}".encode()
    assert stored(body, request_start=typed) == 'REDACTED REDACTED "REDACTED"'


def test_a_password_that_is_a_word_stays_in_prose():
    body = "<p>The sunshine was warm.</p><b>sunshine</b>"
    assert stored(body, request_start=b"password=sunshine") == body.replace(
        ">sunshine", ">REDACTED"
    )


def test_preferences_and_ids_in_cookies_stay():
    cookies = f"theme=solarized-dark; auth=anonymous; workspace={SECRET}; user=margarethe"
    body = f'<a href="/w/{SECRET}">solarized-dark anonymous margarethe</a>'
    assert stored(body, request={"Cookie": cookies}) == body


@pytest.mark.parametrize("name", ["token", "api_key", "key"])
@pytest.mark.parametrize("value", [SECRET, JWT])
def test_a_page_that_passes_its_token_on_asks_for_what_was_stored(name, value):
    given_to_page = json.loads(stored(json.dumps({"apiKey": value}), JSON))["apiKey"]
    assert len(given_to_page) == len(value)
    assert redact_url(f"/a?{name}={given_to_page}") == redact_url(f"/a?{name}={value}")


def test_a_range_keeps_its_length_and_a_cut_body_stays_cut():
    body = '<input type=password value="a1b2"><p>'
    headers = {"Content-Range": "bytes 0-36/99", "ETag": "a"}
    piece = redact(exchange(URL, body, status=206, headers=headers))
    assert (piece.body.decode(), piece.response_headers.get("etag")) == (
        body.replace("a1b2", "REDA"),
        "a",
    )
    cut = redact(exchange(URL, body, truncated="disconnect", headers={"Content-Length": "99"}))
    assert not cut.response_headers.get("content-length")


def test_a_snapshot_is_redacted_too():
    body = f'<meta name="csrf-token" content="{SECRET}"><a href="//a:{SECRET}@b/">'
    assert SECRET not in stored(body, event=Event("snapshot"))


def test_an_imported_records_id_does_not_depend_on_what_is_redacted():
    leaky = exchange(f"{URL}/magic/{SECRET}", f"<p>{SECRET}<a data-api-key='{SECRET}1'>")
    # What release 0.1.0 gave it, which stored it unchanged.
    assert redact(replace(leaky, source=Source.IMPORTED)).id == "d012657dec954e27b86b728bbe31c1f8"


PIECES = [
    *("<", ">", '"', "'", "=", ":", " ", "\\", "{", "[", ",", "?", "&", "/", "\n", "<!--", "-->"),
    *("<script>", "</script>", "<input ", "<textarea ", "name=", "value=", "type=password", "<p>"),
    *("token", "api_key", '"password":', "/login/", "otpauth://a?secret=", SECRET, JWT, CARD),
]


@given(
    st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=40),
    st.sampled_from([HTML, JSON]),
)
def test_redacting_twice_changes_nothing_more(pieces, type):
    stored("".join(pieces), type, request={"Cookie": "sid=0123456789abcdef"})
