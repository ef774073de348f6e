import gzip
import random

import pytest

from backtrail.ingest.redaction import redact
from backtrail.ingest.secrets.script_flags import FLAGS_HEADER, noted_flags
from tests.support.exchanges import exchange

URL = "https://club.test/"


def noted(code, cookie="", **headers):
    request = {"Cookie": cookie} if cookie else {}
    once = redact(exchange(URL, f"<script>{code}</script>", request=request, headers=headers))
    assert redact(once) == once
    return noted_flags(once)


@pytest.mark.parametrize(
    ("code", "cookie", "expected"),
    [
        ("document.cookie.includes('in=1')", "in=1; other=1", ["in=1"]),
        ("/(^|; )over18=/.test(document.cookie)", "a=b; over18=true", ["over18=true"]),
        ("getCookie(`plan`) == 'gold'", "plan=gold", ["plan=gold"]),
        ("getCookie('plan')", "plan=gold", []),
        ("getCookie('user')", "user=ada", ["user=1"]),
        ("Cookies.get('token')", "token=9f8Kq2Lx77aBc01Z", ["token=1"]),
        ("Cookies.get('jwt')", "jwt=eyJhbGciOiJub25lIn0.e30.c2ln", ["jwt=e30.e30.e30"]),
        ("getCookie('zone')", "zone=Europe/Oslo", []),
        ("getCookie('signed_in')", "signed=1; in=1", []),
        ("localStorage.getItem('signed')", "signed=1", []),
    ],
)
def test_only_what_a_script_names_is_noted(code, cookie, expected):
    assert noted(code, cookie) == expected


@pytest.mark.parametrize(
    ("given", "expected"),
    [("in=2; Path=/", ["in=2"]), ("in=2; HttpOnly", []), ("in=1; Max-Age=0", [])],
)
def test_the_response_has_the_last_word(given, expected):
    assert noted("getCookie('in')", "in=1", **{"Set-Cookie": given}) == expected


def test_a_cached_script_counts_and_prose_does_not():
    text, request = b"getCookie('in')", {"Cookie": "in=1"}
    headers = {"Content-Encoding": "gzip", "Cache-Control": "max-age=9999"}
    script = exchange(
        URL, gzip.compress(text), type="text/javascript", headers=headers, request=request
    )
    assert noted_flags(redact(script)) == ["in=1"]
    assert noted_flags(redact(exchange(URL, text, request=request))) == []


def test_no_value_is_noted_that_the_stored_page_lacks():
    chance = random.Random(21)
    for _ in range(300):
        name = chance.choice(["session", "pin", "user", "auth_token", "theme"])
        value = "".join(chance.choices("abcXYZ0189-_=%", k=chance.randint(2, 24)))
        assert noted(f"getCookie('{name}')", f"{name}={value}") in ([], [f"{name}=1"])


def test_an_imported_header_sets_nothing_but_flags():
    forged = {FLAGS_HEADER: "a=1; b=2;Domain=localhost; c=\r\nLocation: /; d"}
    assert noted_flags(exchange(URL, request=forged)) == ["a=1"]
