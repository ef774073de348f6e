import gzip
import random
from datetime import UTC, datetime

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from backtrail.capture.importers.messages import parse_response
from backtrail.store import streams, warc
from backtrail.store.bodies import decoded_body
from backtrail.store.digests import digest_of_request
from backtrail.store.exchange import Reference, Source
from tests.support.exchanges import exchange
from tests.support.warcs import HTML_HEAD, KEY, names, read, record, response

URL = "https://a.example/p"
CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: Chunked\r\n\r\n"


def request(number, **fields):
    return record("request", URL, b"GET /p HTTP/1.1\r\nX-N: %d\r\n\r\n" % number, **fields)


def answer(number, **fields):
    return response("p", b"%d" % number, **fields)


@pytest.mark.parametrize(
    "records",
    [
        [request(1), answer(1), request(2), answer(2)],
        [answer(1), request(1), answer(2), request(2)],
        [answer(1), request(1, Concurrent_To="<no>"), answer(2), request(2, Concurrent_To="<no>")],
        [
            *(answer(1, Record_ID="<1>"), answer(2, Concurrent_To="<2>")),
            *(request(2, Record_ID="<2>"), request(1, Concurrent_To="<1>")),
        ],
    ],
    ids=["request first", "response first", "links to nothing", "interleaved"],
)
def test_requests_find_their_responses(tmp_path, records):
    exchanges, _ = read(tmp_path / "a.warc", b"".join(records))
    assert [(e.body, e.request_headers.get("x-n")) for e in exchanges] == [(b"1", "1"), (b"2", "2")]


def test_a_response_without_a_request_does_not_take_anothers(tmp_path):
    content = answer(1) + request(2, Concurrent_To="<2>") + answer(2, Record_ID="<2>")
    exchanges, _ = read(tmp_path / "a.warc", content)
    assert [e.request_headers.get("x-n") for e in exchanges] == ["", "2"]


def test_a_request_body_is_only_digested_whatever_its_label(tmp_path):
    head = b"POST /p HTTP/1.1\r\nContent-Type: application/x-www-form-urlencoded\r\n\r\n"
    (post,), _ = read(tmp_path / "a.warc", answer(1) + record("request", URL, head + b"\xff{pw"))
    assert (post.method, post.request_digest) == ("POST", digest_of_request(KEY, b"\xff{pw"))
    assert "{pw" not in repr(post)


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        (b"<https://a.example/p>", "https://a.example/p"),
        ("https://a.example/a é".encode(), "https://a.example/a%20%C3%A9"),
        (b"https://a.example/\xe9", "https://a.example/%E9"),
        ("http://Bücher.example".encode(), "http://xn--bcher-kva.example/"),
        (b"file:///a b.png", "https://saved.invalid/a%20b.png"),
    ],
)
def test_target_addresses(tmp_path, target, expected):
    (found,), _ = read(tmp_path / "a.warc", record("response", target, HTML_HEAD))
    assert (found.url, found.source) == (expected, Source.IMPORTED)


def test_revisits_and_aliases(tmp_path):
    content = answer(1, Record_ID="<urn:1>", Payload_Digest="sha1:AB") + record(
        "revisit",
        "https://b.example/",
        b"",
        Payload_Digest="sha1:AB",
        Refers_To_Target_URI=URL,
        Refers_To_Date="2019-01-01T00:00:00Z",
        Truncated="length",
    )
    (original, revisit), _ = read(tmp_path / "a.warc", content)
    assert original.aliases == ("<urn:1>", "sha1:AB")
    assert (revisit.status, revisit.truncated, revisit.aliases) == (0, "", ())
    assert revisit.revisit_of == Reference("sha1:AB", "", URL, datetime(2019, 1, 1, tzinfo=UTC))


def test_resources_count_and_bookkeeping_does_not(tmp_path):
    resource = record("resource", URL, b"HTTP/1.1 is a protocol")
    content = resource.replace(b"Content-L", b"Content-Type: text/plain\r\nContent-L")
    content += record("metadata", URL, b"a: b") + record("resource", "urn:pageinfo:x", b"{}")
    (found,), problems = read(tmp_path / "a.warc", content)
    assert (found.status, found.media_type, problems) == (200, "text/plain", [])
    assert found.body == b"HTTP/1.1 is a protocol"


def test_our_own_records_read_back_unchanged(tmp_path):
    written = [
        exchange(URL, "é", id="1" * 32, method="POST", request_digest="d", request={"A": "\xe9"}),
        exchange(URL, id="2" * 32, time=0.25, revisit_of=Reference("sha256:a"), protocol="h2"),
        exchange(URL, "a", id="3" * 32, source=Source.FETCHED, truncated="time", aliases=("x",)),
    ]
    content = warc.encode_warcinfo() + b"".join(map(warc.encode, written))
    assert read(tmp_path / "a.warc.gz", content) == (written, [])


def test_a_newer_format_is_refused(tmp_path):
    newer = gzip.decompress(warc.encode_warcinfo()).replace(b"Format: 1", b"Format: 9")
    exchanges, (problem,) = read(tmp_path / "a.warc", newer + answer(1))
    assert not exchanges
    assert "newer Backtrail" in problem.message


@pytest.mark.parametrize(
    ("head", "protocol"),
    [
        (b"HTTP/2 404\r\n:status: 404\r\na: b c\r\n\r\n", "h2"),
        (b"HTTP/2.0 404 \r\na: b\r\n c\r\n\r\n", "h2"),
        (b"HTTP/1.0 404 Gone\na:b c\n\n", "http/1.0"),
        (b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 404 No\r\na: b c\r\n\r\n", "http/1.1"),
    ],
)
def test_heads(head, protocol):
    assert parse_response(head + b"body") == (404, protocol, (("a", "b c"),), b"body")


@pytest.mark.parametrize(
    ("stored", "body"),
    [
        (b"2;x=y\r\nab\r\n1 \nc\n0\r\nTrailer: 1\r\n\r\n", b"abc"),
        (b"2\r\nab\r\nff\r\ncut", b"abcut"),
        (b"0\r\n\r\n", b""),
        (b"<p>never chunked", b"<p>never chunked"),
        (b"1\r\n00:01 subtitles", b"1\r\n00:01 subtitles"),
        (b"2024\nwas a year", b"2024\nwas a year"),
        (b"0\nitems", b"0\nitems"),
    ],
)
def test_chunking_is_removed_only_where_it_is(stored, body):
    assert parse_response(CHUNKED + stored)[2:] == ((), body)


@given(st.lists(st.binary(min_size=1)))
def test_any_chunks_are_joined(chunks):
    stored = b"".join(b"%x\r\n%b\r\n" % (len(chunk), chunk) for chunk in [*chunks, b""])
    assert parse_response(CHUNKED + stored).body == b"".join(chunks)


def test_compression_as_a_transfer_encoding(tmp_path):
    block = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: gzip\r\n\r\n" + gzip.compress(b"text")
    (found,), _ = read(tmp_path / "a.warc", record("response", URL, block))
    assert decoded_body(found) == b"text"


def test_an_impossible_date_gives_way_to_the_servers(tmp_path):
    block = b"HTTP/1.1 200 OK\nDate: Tue, 13 Jan 2009 18:05:10 GMT\n\n<p>text"
    content = record("response", "https://a.example/a", block, Date="2008-10-294T05:21:46-0700")
    (page,), problems = read(tmp_path / "clueweb.warc", content.replace(b"WARC/1.0", b"WARC/0.18"))
    assert (page.time.isoformat(), problems) == ("2009-01-13T18:05:10+00:00", [])


def zstd_frames(dictionary=""):
    """Three records, as the specification of .warc.zst lays them out."""
    records = [response(name, random.Random(name).randbytes(200_000)) for name in "abc"]
    trained = zstandard.train_dictionary(1024, [response(str(n)) for n in range(200)])
    packer = zstandard.ZstdCompressor(
        dict_data=trained if dictionary else None, write_checksum=True
    )
    held = zstandard.compress(trained.as_bytes()) if dictionary == "packed" else trained.as_bytes()
    head = b"\x5d\x2a\x4d\x18" + len(held).to_bytes(4, "little") + held if dictionary else b""
    return head, *map(packer.compress, records)


@pytest.mark.parametrize("dictionary", ["", "plain", "packed"])
def test_zstd(tmp_path, dictionary):
    head, a, b, c = zstd_frames(dictionary)
    for content, kept, faults in (
        (a + b + c, "abc", 0),
        (a + b[:-9] + bytes(9) + c, "ac", 1),
        (a + b + c[:-50], "ab", 1),
    ):
        exchanges, problems = read(tmp_path / "crawl", head + content)
        assert (names(exchanges), len(problems)) == (list(kept), faults)


def test_a_zstd_bomb_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "FREE_BYTES", 2**25)
    exchanges, (problem,) = read(tmp_path / "a", zstandard.compress(response("a", bytes(2**27))))
    assert not exchanges and "200 times its size" in problem.message
