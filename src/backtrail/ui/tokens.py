"""The app's token, and the secrets with narrower rights that are derived from it."""

import hmac
import time

from backtrail.store.digests import keyed_digest

EXTENSION_API = "/api/extension/"

_PERIOD_SECONDS = 300


def extension_token(token: str) -> str:
    """The extension's secret, which opens only the addresses under `EXTENSION_API`."""
    return keyed_digest(token.encode(), "extension", "")


def proxy_password(token: str) -> str:
    """The proxy's secret. It crosses the network in the clear, so it opens nothing else."""
    return keyed_digest(token.encode(), "proxy", "")[:24]


def invitation(token: str, host: str, age: int = 0) -> str:
    """A secret that stands in for the token in a link to `host`, for five to ten minutes."""
    return keyed_digest(token.encode(), "invitation", f"{host.lower()} {period(age)}")


def period(age: int = 0) -> int:
    """The number of the five-minute period `age` periods ago, for secrets that expire."""
    return int(time.time() // _PERIOD_SECONDS) - age


def signs_in(token: str, pasted: str, host: str) -> bool:
    """Whether `pasted` is the token, an invitation to `host`, or a link that ends in either."""
    key = "".join(pasted.split()).rpartition("token=")[2].strip("\"'<>.")
    return any(is_same(key, k) for k in (token, *(invitation(token, host, age) for age in (0, 1))))


def is_bearer(authorization: str, token: str) -> bool:
    scheme, _, given = authorization.partition(" ")
    return scheme.lower() == "bearer" and is_same(given.strip(), token)


def is_same(given: str, expected: str) -> bool:
    """Compare two secrets in constant time."""
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())
