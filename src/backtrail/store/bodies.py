"""Removes a body's content encoding, whatever its label claims."""

import io
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import brotli
import zstandard
from zlib_ng import zlib_ng

from backtrail.errors import LimitError
from backtrail.page.text import decode_text
from backtrail.store.exchange import Exchange

MAX_DECODED_BYTES = 64 * 2**20

_STEP = 2**20
_ERRORS: tuple[Any, ...] = (zlib_ng.error, brotli.error, zstandard.ZstdError)
_MAX_ENCODINGS = 4


def decoded_body(exchange: Exchange) -> bytes:
    """The body without its content encoding. One that is cut short gives what there is."""
    body = decoded_start(exchange, MAX_DECODED_BYTES + 1)
    if len(body) > MAX_DECODED_BYTES:
        raise LimitError(f"The body is over {MAX_DECODED_BYTES // 2**20} MiB once decompressed.")
    return body


def decoded_text(exchange: Exchange) -> str:
    """The decoded body as text, in the character set that a browser would choose."""
    return decode_text(decoded_body(exchange), exchange.response_headers.get("content-type"))


def decoded_start(exchange: Exchange, size: int) -> bytes:
    """Up to `size` bytes of the decoded body, at a cost that does not depend on the rest."""
    labels = ",".join(
        value for name, value in exchange.response_headers if name.lower() == "content-encoding"
    )
    body = exchange.body
    for label in labels.lower().split(",")[::-1][:_MAX_ENCODINGS]:
        body = _decode(label.strip(), body, size)
    return body[:size]


def _decode(label: str, body: bytes, size: int) -> bytes:
    # Crawlers often store the decoded body and leave its label; then no decoder gives anything.
    for decoder in _DECODERS.get(label, ()):
        decoded = bytearray()
        with suppress(*_ERRORS):
            for piece in decoder(body):
                if piece is None:
                    return bytes(decoded)
                decoded += piece
                if len(decoded) >= size:
                    break
            if decoded and (decoder not in _WITHOUT_SIGNATURE or not _is_text(body)):
                return bytes(decoded)
    return body


# A decoder yields pieces of bounded size, then None if the stream ended properly.
Pieces = Iterator[bytes | None]


def _inflate(body: bytes, wbits: int) -> Pieces:
    inflater = zlib_ng.decompressobj(wbits)
    while piece := inflater.decompress(body, _STEP):
        yield piece
        if inflater.eof:
            break
        body = inflater.unconsumed_tail
    if inflater.eof and (wbits > 0 or not inflater.unused_data):
        yield None


def _gzip_or_zlib(body: bytes) -> Pieces:
    return _inflate(body, 47)


def _bare_deflate(body: bytes) -> Pieces:
    return _inflate(body, -15)


def _zstd(body: bytes) -> Pieces:
    reader = zstandard.ZstdDecompressor().stream_reader(io.BytesIO(body), read_across_frames=True)
    while piece := reader.read(_STEP):
        yield piece


def _brotli(body: bytes) -> Pieces:
    decompressor = brotli.Decompressor()
    # Brotli 1.1 cannot limit its output, and a dozen bytes can stand for 16 MiB.
    for start in range(0, len(body), 32):
        yield decompressor.process(body[start : start + 32])
    if decompressor.is_finished():
        yield None


def _is_text(body: bytes) -> bool:
    return not any(byte < 9 or 13 < byte < 27 for byte in body[:512])


_WITHOUT_SIGNATURE = (_bare_deflate, _brotli)
_DECODERS: dict[str, tuple[Callable[[bytes], Pieces], ...]] = {
    "gzip": (_gzip_or_zlib,),
    "x-gzip": (_gzip_or_zlib,),
    "deflate": (_gzip_or_zlib, _bare_deflate),
    "br": (_brotli,),
    "zstd": (_zstd,),
}
