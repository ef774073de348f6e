import json
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backtrail.ui.replay_hosts import (
    VisitHosts,
    is_replay_host,
    parse_host,
    viewer_url,
    visit_label,
)

ID = "0123456789abcdef" * 2
LABEL = visit_label(b"k", ID)

names = st.lists(st.from_regex(r"[a-z_][a-z0-9_-]{0,40}", fullmatch=True), min_size=1, max_size=6)
hosts = names.map(".".join) | st.ip_addresses().map(
    lambda address: f"[{address}]" if address.version == 6 else str(address)
).filter(lambda host: not ("[" in host and "." in host))
ports = st.just("") | st.integers(1, 65535).map(":{}".format)
origins = st.builds("{}://{}{}".format, st.sampled_from(["http", "https"]), hosts, ports)


def test_a_label_needs_the_homes_key():
    assert parse_host(b"k", f"{LABEL}.localhost:80") == (ID, "", "")
    assert parse_host(b"k", f"A.test.https.{LABEL.upper()}.localhost") == (ID, "a.test.https", "")
    assert parse_host(b"k", f"a.be.http.0f.{LABEL}.localhost") == (ID, "a.be.http", "0f")
    for host in (ID, LABEL[:-1], visit_label(b"other", ID), "é" * 56, ""):
        assert parse_host(b"k", f"{host}.localhost") is None


def test_a_passage_stays_in_the_fragment():
    url = viewer_url(b"k", ID, 8470, passage=" a&b\n #é ")
    assert url == f"http://{LABEL}.localhost:8470/#passage=a%26b%20%23%C3%A9"


@pytest.mark.parametrize(
    ("host", "expected"),
    [("a.localhost:1", True), ("localhost:1", False), ("[::1]:1", False), ("a.localhost.x", False)],
)
def test_replay_hosts(host, expected):
    assert is_replay_host(host) is expected


@given(origins)
def test_every_origin_has_a_valid_host_of_its_own(origin):
    hosts = VisitHosts(LABEL, 8470)
    host = hosts.replay_url(f"{origin}/a?b").removeprefix("http://").removesuffix(":8470/a?b")
    assert len(host) <= 253
    assert all(0 < len(label) < 64 for label in host.split("."))
    assert hosts.recorded_origin(parse_host(b"k", host)[1]) == origin


@given(origins)
def test_restoring_undoes_the_mapping_however_it_is_quoted(origin):
    hosts = VisitHosts(LABEL, 8470)

    def spellings(url):
        escaped = json.dumps(url).replace("/", r"\/")
        return [f"see {url}", escaped, f"u={quote(url, safe='')}", f"h={url.partition('//')[2]}"]

    replayed = spellings(hosts.replay_url(f"{origin}/a"))
    assert [hosts.restore(text) for text in replayed] == spellings(f"{origin}/a")
