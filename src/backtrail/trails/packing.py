"""Plain values as compact blobs."""

import json
from typing import Any

import zstandard


def pack(value: object) -> bytes:
    return zstandard.compress(json.dumps(value, ensure_ascii=False).encode(errors="replace"))


def unpack(packed: bytes) -> Any:
    return json.loads(zstandard.decompress(packed))
