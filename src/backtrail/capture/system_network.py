"""The certificate authorities that this computer trusts, and the proxy that it goes through."""

import ssl
import urllib.request
from pathlib import Path
from urllib.parse import SplitResult, urlsplit

import wassima
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding

from backtrail.errors import UsageError
from backtrail.page.hosts import is_loopback


def trusted_authorities() -> list[bytes]:
    """The root certificates, in DER, of the system's store, Mozilla and SSL_CERT_FILE."""
    named = ssl.create_default_context().get_ca_certs(binary_form=True)
    return list(dict.fromkeys([*wassima.root_der_certificates(hybrid_store=True), *named]))


class SystemProxies:
    """Chooses a proxy by HTTPS_PROXY and its kin, or the system's settings.

    Backtrail's own is passed over.
    """

    def __init__(self, own_port: int, loopback_only: bool) -> None:
        self._own_port, self._loopback_only = own_port, loopback_only
        self._named = urllib.request.getproxies()

    def route(self, scheme: str, host: str) -> SplitResult | None:
        """The proxy for a host, or None to connect directly."""
        named = self._named.get(scheme) or self._named.get("all")
        if not named or urllib.request.proxy_bypass(host):
            return None
        proxy = urlsplit(named if "://" in named else f"http://{named}")
        if is_loopback(proxy.hostname or ""):
            return None if proxy.port == self._own_port else proxy
        return None if self._loopback_only else proxy


def read_certificates(path: Path) -> list[bytes]:
    """The certificates of a PEM file, each in DER."""
    try:
        certificates = x509.load_pem_x509_certificates(path.read_bytes())
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    except ValueError as error:
        raise UsageError(f"{path} holds no certificate in PEM format.") from error
    return [certificate.public_bytes(Encoding.DER) for certificate in certificates]
