"""Which hosts are this machine, and how a host is written in an address."""

import ipaddress
import re
from functools import lru_cache

# The launcher's waiting page. Like the app's, it is never recorded.
START_HOST = "start.backtrail.localhost"
# A visit's signed label, whichever home it is from.
_REPLAY_HOST = re.compile(r"(.*\.)?[0-9a-f]{56}\.localhost")


def is_backtrails(host: str) -> bool:
    """Whether it is the launcher's page or a replay, on any port."""
    return host == START_HOST or bool(_REPLAY_HOST.fullmatch(host))


@lru_cache(maxsize=1024)
def is_loopback(host: str) -> bool:
    host = host.lower().removesuffix(".")
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host
