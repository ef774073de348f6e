import gzip
import random
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backtrail.store import streams as stream
from backtrail.store.exchange import MAX_BODY_BYTES
from tests.support.warcs import HTML_HEAD, gzipped, names, read, response

BODIES = {name: random.Random(name).randbytes(300).hex().encode() for name in "abc"}
A, B, C = (response(name, body) for name, body in BODIES.items())


@pytest.mark.parametrize(
    "content",
    [
        A + B + C,
        gzipped(A, B, C),
        gzipped(A + B + C),
        gzipped(A[:50], A[50:] + B, b"", C) + b"\0" * 99,
        (A + B + C).replace(b"\r\n", b"\n").replace(b"Length: 644", b"Length: 641"),
        b"\xef\xbb\xbf" + A[:-2] + B + b"\r\n" + C[:-4],
    ],
    ids=["plain", "members", "whole", "odd members", "line feeds", "odd gaps"],
)
def test_every_packing_gives_the_same(tmp_path, content):
    exchanges, problems = read(tmp_path / "misnamed.dat", content)
    assert ([exchange.body for exchange in exchanges], problems) == (list(BODIES.values()), [])


@pytest.mark.parametrize("pack", [gzipped, lambda *records: b"".join(records)])
@pytest.mark.parametrize("kept", [2, 15, 60, 300])
def test_a_cut_off_end_is_reported_with_its_offset(tmp_path, pack, kept):
    exchanges, (problem,) = read(tmp_path / "cut.warc", pack(A, B) + pack(C)[:kept])
    assert (names(exchanges), problem.offset) == (["a", "b"], len(pack(A, B)))
    assert str(problem).startswith(f"{tmp_path / 'cut.warc'}, offset {problem.offset}: ")


def test_a_cut_off_whole_file_gzip_keeps_its_whole_records(tmp_path):
    exchanges, problems = read(tmp_path / "cut.warc.gz", gzipped(A + B + C)[:-100])
    assert (names(exchanges), len(problems)) == (["a", "b"], 1)


@pytest.mark.parametrize(
    "damaged",
    [
        gzipped(B)[:200],
        gzipped(B)[:200] + b"XX" + gzipped(B)[202:],
        b"junk",
        gzipped(b"junk\r\n"),
        gzipped(B.replace(b"Length: 644", b"Length: 900")),
        gzipped(B.replace(b"Length: 644", b"Length: -1")),
        gzipped(B.replace(b"2020-01-02", b"yesterday")),
    ],
    ids=["torn", "flipped", "junk", "no record", "too long", "no length", "no date"],
)
def test_reading_goes_on_after_damage(tmp_path, damaged):
    exchanges, (problem,) = read(tmp_path / "a.warc.gz", gzipped(A) + damaged + gzipped(C))
    assert (names(exchanges), problem.offset) == (["a", "c"], len(gzipped(A)))


def test_a_damaged_first_member(tmp_path):
    exchanges, (problem,) = read(tmp_path / "a.warc.gz", gzipped(A)[:90] + gzipped(B, C))
    assert (names(exchanges), problem.offset) == (["b", "c"], 0)


def test_many_faults_are_summed_up_and_lose_nothing_else(tmp_path):
    exchanges, problems = read(tmp_path / "a.warc", (A + b"junk\n") * 150)
    assert (len(exchanges), len(problems)) == (150, 101)
    assert problems[-1].message == "It is damaged in 50 more places."


@given(st.integers(3, len(gzipped(A, B, C)) - 1), st.binary(min_size=1, max_size=4))
def test_damage_anywhere_never_gives_a_wrong_body(tmp_path_factory, at, noise):
    content = gzipped(A, B, C)
    path = tmp_path_factory.mktemp("damage") / "a.warc.gz"
    exchanges, problems = read(path, content[:at] + noise + content[at + len(noise) :])
    assert [exchange.body for exchange in exchanges] == [BODIES[n] for n in names(exchanges)]
    assert len(exchanges) == 3 or (exchanges and problems)


@pytest.mark.parametrize("pack", [gzipped, lambda *records: b"".join(records)])
def test_arc(tmp_path, pack):
    version = b"1 0 Tool\nURL IP-address Archive-date Content-type Archive-length\n"
    block = HTML_HEAD + b"<p>old"
    content = pack(
        b"filedesc://a.arc 0.0.0.0 19990101000000 text/plain %d\n%b\n" % (len(version), version),
        b"dns:a.example 10.0.0.2 19990101000000 text/dns 2\nxx\n",
        b"http://a.example/a b 10.0.0.1 19990102030405 text/html %d\n%b\n" % (len(block), block),
    )
    (exchange,), problems = read(tmp_path / "a.arc", content)
    assert (exchange.url, exchange.ip, problems) == ("http://a.example/a%20b", "10.0.0.1", [])
    assert (exchange.body, str(exchange.time)) == (b"<p>old", "1999-01-02 03:04:05+00:00")


def huge_record(megabytes):
    size = len(HTML_HEAD) + megabytes * 2**20
    head = response("huge", b"").replace(b"Length: %d" % len(HTML_HEAD), b"Length: %d" % size)
    return gzipped(head[:-4]) + gzip.compress(b"x" * 2**20) * megabytes


def test_a_huge_body_is_truncated_in_bounded_memory(tmp_path):
    tracemalloc.start()
    (huge, after), (problem,) = read(tmp_path / "a.warc.gz", huge_record(300) + gzipped(C))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (len(huge.body), huge.truncated, after.body) == (MAX_BODY_BYTES, "length", BODIES["c"])
    assert "over 32 MiB" in problem.message
    assert peak < 5 * MAX_BODY_BYTES


def test_a_gzip_bomb_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(stream, "FREE_BYTES", 2**22)
    exchanges, (problem,) = read(tmp_path / "a.warc.gz", gzipped(A) + huge_record(100))
    assert names(exchanges) == ["a"]
    assert "200 times its size" in problem.message
