from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backtrail.ingest.url_secrets import redact_url

SECRET = "s3cr3tXk9Qv27LmPz8Rw"
JWT = f"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.{SECRET}"
LEAKS = [
    f"https://ada:{SECRET}@example.org/",
    f"https://{SECRET}@example.org/",
    f"https://example.org/?password={SECRET}",
    f"https://example.org/?user%5Bpassword%5D=a;{SECRET}&x=1",
    f"https://example.org/?a=1;token={SECRET}",
    f"https://example.org/?a=1&amp;API-Key={SECRET}",
    f"https://example.org/?key={SECRET}",
    f"https://example.org/cb?code={SECRET}",
    f"https://example.org/#access_token={SECRET}&token_type=bearer",
    f"https://example.org/#/welcome?id_token={SECRET}",
    f"https://example.org/a;jsessionid={SECRET}?x=1",
    f"https://example.org/(S({SECRET}))/a.aspx",
    f"https://example.org/reset-password/{SECRET}",
    f"https://example.org/open/{JWT}",
    f"https://example.org/?t={JWT}",
    f"https://example.org/f?X-Amz-Signature={SECRET}",
    f"https://web.example/web/2020/https://ada:{SECRET}@example.org/",
    f"https://example.org/auth/magic/{SECRET}",
    f"https://example.org/login/email/42/{SECRET}?next=/",
    f"https://example.org/en/verify_account/Mg%3A1t%3A{SECRET}/",
    f"/next?session_id={SECRET}",
]


@pytest.mark.parametrize("url", LEAKS)
@pytest.mark.parametrize("nesting", [0, 1, 2, 9])
def test_a_secret_goes_however_deeply_it_is_nested(url, nesting):
    for _ in range(nesting):
        url = f"https://other.example/?next={quote(url, safe='')}"
    redacted = redact_url(url)
    assert SECRET not in redacted
    assert redact_url(redacted) == redacted


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://a:b@x.org/p?q=1&pwd=2#top", "https://x.org/p?q=1&pwd=REDACTED#top"),
        ("/a;jsessionid=1;v=2/b?c", "/a;jsessionid=REDACTED;v=2/b?c"),
        ("/?to=/in?password=1&x=2", "/?to=/in?password=REDACTED&x=2"),
    ],
)
def test_the_rest_of_the_address_stays(url, expected):
    assert redact_url(url) == expected


@pytest.mark.parametrize(
    "target",
    [
        "?code=DE",
        "?code=90210&state=CA",
        "?key=color",
        "?key=how-to-bake-bread-2024",
        "?token=ETH",
        "?sid=20240131120000123",
        f"?pageToken={SECRET}&continuation_token={SECRET}&id={SECRET}",
        "?q=password&author=ada&keyword=a+b%20c&token=",
        "?q=a=b=c=d=e=f=g=h=i",
        "token/0xdac17f958d2ee523a2206206994597c13d831ec7",
        "reset/how-to-reset-your-router",
        f"ada/auth/commit/{SECRET}",
        f"assets/login/{SECRET}.js",
        "auth/how-we-moved-to-oauth2-in-2024",
        "@ada/post?mail=ada@example.org",
    ],
)
def test_ordinary_addresses_are_untouched(target):
    assert redact_url(f"https://example.org/{target}") == f"https://example.org/{target}"


def test_pages_chosen_by_an_opaque_key_stay_apart():
    assert redact_url(f"/sheet?key={SECRET}1") != redact_url(f"/sheet?key={SECRET}2")


def test_a_password_leaves_nothing_to_guess_from():
    assert redact_url("/?password=one") == redact_url("/?password=two")


PIECES = ["?", "&", "#", ";", "/", "=", "%3D", "%26", "%3F", "%25", "@", "://", "token", "code"]


@given(st.lists(st.sampled_from([*PIECES, "password", "next", SECRET, JWT]) | st.text(max_size=3)))
def test_redacting_twice_changes_nothing_more(pieces):
    once = redact_url("https://example.org/" + "".join(pieces))
    assert redact_url(once) == once
