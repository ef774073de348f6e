"""Digests: of payloads, to store each once, and keyed ones of what must not be stored."""

import base64
import hashlib
import hmac

_ALGORITHM_BY_SIZE = {16: "md5", 20: "sha1", 32: "sha256", 64: "sha512"}


def labelled_digest(data: bytes, algorithm: str = "sha256") -> str:
    return f"{algorithm}:{hashlib.new(algorithm, data).hexdigest()}"


def normalise_digest(labelled: str) -> str:
    """`algorithm:hex` for a digest that another tool wrote in hex or base 32."""
    value = labelled.rpartition(":")[2].strip().rstrip("=")
    try:
        # 32 characters are MD5 in hex or SHA-1 in base 32; only the label tells which.
        is_hex = len(value) in (40, 64, 128) or (len(value) == 32 and "md5" in labelled.lower())
        padded = value + "=" * (-len(value) % 8)
        raw = bytes.fromhex(value) if is_hex else base64.b32decode(padded, casefold=True)
        return f"{_ALGORITHM_BY_SIZE[len(raw)]}:{raw.hex()}"
    except (ValueError, KeyError):
        return labelled


def request_digester(key: bytes) -> hmac.HMAC:
    """An HMAC to feed a request's body to. It is keyed, so a password cannot be guessed."""
    return hmac.new(key, b"request\0", "sha256")


def digest_of_request(key: bytes, body: bytes) -> str:
    digester = request_digester(key)
    digester.update(body)
    return digester.hexdigest() if body else ""


def keyed_digest(key: bytes, purpose: str, text: str) -> str:
    return hmac.digest(key, f"{purpose}\0{text}".encode(), "sha256").hex()


def short_hash(text: str) -> int:
    """A 64-bit hash of a long look-up key, which fits SQLite's and numpy's integers."""
    digest = hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)
