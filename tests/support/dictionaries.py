"""A page that is sent as `dcz` to a browser that offers the dictionary."""

import hashlib

import zstandard

from tests.support.origin import Reply

_WORDS = b"<!doctype html><title>Burrows</title><p>Some words that both pages have.</p>"
_MAGIC = bytes.fromhex("5e2a4d1820000000")

DICTIONARY = Reply(
    _WORDS, headers={"use-as-dictionary": 'match="/packed*"', "cache-control": "max-age=9999"}
)


def packed(request):
    html = _WORDS + b"<p>The wombat digs.</p>"
    if "dcz" not in request.headers["accept-encoding"]:
        return Reply(html)
    dictionary = zstandard.ZstdCompressionDict(_WORDS, zstandard.DICT_TYPE_RAWCONTENT)
    body = zstandard.ZstdCompressor(dict_data=dictionary).compress(html)
    head = _MAGIC + hashlib.sha256(_WORDS).digest()
    return Reply(head + body, headers={"content-encoding": "dcz"})
