"""What a classifier sees of a response: where it is hosted, and what each header says."""

import re
from collections.abc import Container, Iterable
from itertools import islice

# These tell when and how we asked. A model that knew them would tell our fetcher from a browser.
_OF_THE_REQUEST = frozenset(
    {"date", "age", "connection", "keep-alive", "transfer-encoding", "content-encoding", "upgrade"}
)
_TOKEN = re.compile(r"""[^\s,;:.()"']+""")
# A decision takes a bounded time, however much a server sends.
_MAX_HEADERS = 48
_MAX_LENGTH = 100
_MAX_TOKENS = 8


def features_of(
    ip: str, headers: Iterable[tuple[str, str]], names: Container[str] | None = None
) -> set[str]:
    """A response's features: its IP and network, and each header's name, value and 1- to 3-grams.

    With `names`, other headers are passed over.
    """
    features = {f"@{ip}", f"@{_network(ip)}"} if ip else set()
    for name, value in islice(headers, _MAX_HEADERS):
        name = name.lower().replace(":", "")
        if name in _OF_THE_REQUEST or (names is not None and name not in names):
            continue
        value = value[:_MAX_LENGTH].strip().lower()
        features.add(f"{name}:")
        features.add(f'{name}: "{value}"')
        if name == "content-length":
            features.add(f"{name}: <{len(value)} digits>")
            continue
        last = before_last = ""
        for token in _TOKEN.findall(value)[:_MAX_TOKENS]:
            single = f"{name}: {token}"
            pair = last and f"{last} {token}"
            features.update((single, pair, before_last and f"{before_last} {token}"))
            last, before_last = single, pair
    features.discard("")
    return features


def header_of(feature: str) -> str:
    return feature.partition(":")[0]


def _network(ip: str) -> str:
    """An IP address's network: the /24, or for IPv6 the /48."""
    return ":".join(ip.split(":")[:3]) + ":*" if ":" in ip else ip.rpartition(".")[0] + ".*"
