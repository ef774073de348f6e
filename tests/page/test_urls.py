from urllib.parse import urlsplit

import ada_url
import pytest
from hypothesis import given
from hypothesis import strategies as st

from backtrail.errors import UsageError
from backtrail.page.urls import (
    host_of,
    origin_of,
    page_key,
    resolve,
    resource_key,
    site_of,
    typed_url,
)


@pytest.mark.parametrize(
    ("written", "key"),
    [
        ("HTTP://Example.COM:80", "http://example.com/"),
        ("https://user:secret@a.test/x?#part", "https://a.test/x"),
        ("https://straße.de/é b", "https://xn--strae-oqa.de/%C3%A9%20b"),
        ("https://a.test/%7euser/%c3%a9?q=a|b", "https://a.test/~user/%C3%A9?q=a%7Cb"),
        ("https://a.test/a%2Fb?x=%26", "https://a.test/a%2Fb?x=%26"),
    ],
)
def test_resource_key(written, key):
    assert resource_key(written) == key


@given(st.text(st.characters(codec="utf-8")))
def test_a_resource_key_is_its_own_key(path):
    key = resource_key(f"https://a.test/{path}")
    assert resource_key(key) == key


@given(
    st.lists(st.sampled_from(["a", "B", "-", "0", ".", "xn--", "0x", "b.c", ":443"]), max_size=4),
    st.lists(st.sampled_from([*"/.a%?&=@:'é #", "..", "%2e", "%2E"]), max_size=6),
)
def test_every_address_resolves_as_the_parser_has_it(host, target):
    url = f"https://{''.join(host)}.test/{''.join(target)}"
    assert resolve(url) == (ada_url.normalize_url(url) if ada_url.check_url(url) else None)


@given(
    st.sampled_from(["", "a@", "a:b@", "a@b:c@"]),
    st.sampled_from(["A.test", "a.test.", "[::1]", "127.1", "bü.test", "", "a b"]),
    st.lists(st.sampled_from([*"/:@?#1", ":80"]), max_size=4),
)
def test_the_host_is_that_of_the_resolved_address(user, host, rest):
    url = f"http://{user}{host}{''.join(rest)}"
    assert host_of(url) == (urlsplit(resolve(url) or "").hostname or "").removesuffix(".")


def test_tracking_twins_are_one_page_and_different_ids_are_two():
    assert page_key("http://a.test/p?utm_source=x&id=1&fbclid=2#top") == "a.test/p?id=1"
    assert page_key("https://a.test/p?id=2") == "a.test/p?id=2"
    assert page_key("https://a.test/#/inbox") == "a.test/#/inbox"


def test_hosts_sites_and_origins():
    assert host_of("https://[::1]:8443/") == "::1"
    assert origin_of("https://a.test:8443/x?y") == "https://a.test:8443"
    assert [site_of(host) for host in ("www.bbc.co.uk", "127.0.0.1", "localhost")] == [
        "bbc.co.uk",
        "127.0.0.1",
        "localhost",
    ]


def test_typed_addresses():
    assert typed_url(" example.com:8080/a ") == "https://example.com:8080/a"
    with pytest.raises(UsageError, match="not a web address"):
        typed_url("ftp://example.com")
