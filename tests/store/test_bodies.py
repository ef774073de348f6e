import gzip
import random
import zlib

import brotli
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from backtrail.errors import LimitError
from backtrail.store.bodies import MAX_DECODED_BYTES, decoded_body
from tests.support.exchanges import exchange

ENCODERS = [
    ("gzip", gzip.compress),
    ("deflate", zlib.compress),
    ("deflate", lambda data: zlib.compress(data, wbits=-15)),
    ("br", lambda data: brotli.compress(data, quality=1)),
    ("zstd", zstandard.compress),
    ("gzip, BR", lambda data: brotli.compress(gzip.compress(data))),
]


def decode(label, body):
    return decoded_body(exchange("https://a.test/", body, headers={"Content-Encoding": label}))


@pytest.mark.parametrize(("label", "encode"), ENCODERS)
@given(data=st.binary(min_size=1))
def test_each_encoding_is_removed(label, encode, data):
    assert decode(label, encode(data)) == data


@pytest.mark.parametrize("label", ["gzip", "deflate", "br", "zstd", "utf-8", "none"])
@pytest.mark.parametrize("text", [b"<!DOCTYPE html><p>plain</p>", b'{"a": 1}', b"\n\nbody {}", b""])
def test_a_wrong_label_leaves_the_body_alone(label, text):
    assert decode(label, text * 20) == text * 20


@pytest.mark.parametrize(("label", "encode"), ENCODERS[:5])
def test_a_body_cut_short_gives_its_start(label, encode):
    data = random.Random(1).randbytes(300_000).hex().encode()
    encoded = encode(data)
    start = decode(label, encoded[: len(encoded) // 2])
    assert len(start) > 100_000
    assert data.startswith(start)


@pytest.mark.parametrize(("label", "encode"), ENCODERS[:5])
def test_a_bomb_is_refused(label, encode):
    with pytest.raises(LimitError, match="64 MiB"):
        decode(label, encode(bytes(MAX_DECODED_BYTES + 1)))
