"""Which hosts are this machine, and how a host is written in an address."""

import ipaddress

# The launcher's waiting page. Like the app's, it is never recorded.
START_HOST = "start.backtrail.localhost"


def is_loopback(host: str) -> bool:
    host = host.lower().removesuffix(".")
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host
