"""The certificate authority with which the proxy signs certificates for other hosts."""

import ipaddress
import secrets
import ssl
import tempfile
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID
from filelock import FileLock

from backtrail.errors import BacktrailError
from backtrail.store.atomic import write_atomically

_PEM = serialization.Encoding.PEM
_AUTHORITY_LIFE = timedelta(days=20 * 365)
_HOST_LIFE = timedelta(days=365)  # browsers refuse much longer ones
_CLOCK_SKEW = timedelta(days=2)


class Authority:
    """The home's CA, made on first use. `certificate_path` is the PEM file for clients to trust."""

    def __init__(self, home: Path) -> None:
        self._folder = home / "keys"
        self.certificate_path = self._folder / "ca.pem"
        key_path = self._folder / "ca-key.pem"
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(self._folder / "ca.lock", mode=0o600):
            if not key_path.exists():
                write_atomically(key_path, _new_authority())
            self._key, self.certificate = _load(key_path)
            pem = self.certificate.public_bytes(_PEM)
            if not self.certificate_path.exists() or self.certificate_path.read_bytes() != pem:
                write_atomically(self.certificate_path, pem)

    def issue(self, hosts: Iterable[str], key: ec.EllipticCurvePrivateKey) -> x509.Certificate:
        """A certificate for ASCII host names and IP addresses."""
        # Hosts stay out of the subject, whose common name ends at 64 characters.
        subject = x509.Name([x509.NameAttribute(NameOID.ORGANIZATION_NAME, "Backtrail")])
        issuer_key = x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())
        return (
            _certificate(subject, self.certificate.subject, key, _HOST_LIFE)
            .add_extension(x509.SubjectAlternativeName(map(_alternative_name, hosts)), False)
            .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), False)
            .add_extension(issuer_key, False)
            .sign(self._key, hashes.SHA256())
        )

    def server_context(self, hosts: Iterable[str]) -> ssl.SSLContext:
        """TLS for the web app on `hosts` and loopback, and for replay's hosts."""
        # No wildcard covers those, so each gets a certificate when it is asked for.
        context_for = lru_cache(maxsize=256)(self._context)

        def choose(connection: ssl.SSLObject, host: str | None, _: ssl.SSLContext) -> None:
            if host and host.endswith(".localhost"):
                connection.context = context_for(host)

        context = self._context(*dict.fromkeys([*hosts, "localhost", "127.0.0.1", "::1"]))
        context.sni_callback = choose
        return context

    def _context(self, *hosts: str) -> ssl.SSLContext:
        key = new_key()
        chain = self.issue(hosts, key).public_bytes(_PEM) + self.certificate.public_bytes(_PEM)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        with tempfile.TemporaryDirectory() as folder:  # `ssl` reads only files
            path = Path(folder, "server.pem")
            path.write_bytes(_key_pem(key) + chain)
            context.load_cert_chain(path)
        return context


def new_key() -> ec.EllipticCurvePrivateKey:
    return ec.generate_private_key(ec.SECP256R1())


def _new_authority() -> bytes:
    key = new_key()
    # Two homes' authorities must not share a name, or a browser that trusts one refuses the other.
    title = f"Backtrail CA {secrets.token_hex(4)}"
    name = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, title)])
    signs_certificates = x509.KeyUsage(
        digital_signature=False,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        key_cert_sign=True,
        crl_sign=True,
        encipher_only=False,
        decipher_only=False,
    )
    certificate = (
        _certificate(name, name, key, _AUTHORITY_LIFE)
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), True)
        .add_extension(signs_certificates, True)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), False)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False)
        .sign(key, hashes.SHA256())
    )
    return _key_pem(key) + certificate.public_bytes(_PEM)


def _load(path: Path) -> tuple[ec.EllipticCurvePrivateKey, x509.Certificate]:
    pem = path.read_bytes()
    try:
        key = serialization.load_pem_private_key(pem, None)
        if isinstance(key, ec.EllipticCurvePrivateKey):
            return key, x509.load_pem_x509_certificate(pem)
    except (ValueError, TypeError):
        pass
    raise BacktrailError(f"{path} is damaged. Delete it, and Backtrail makes a new authority.")


def _certificate(
    subject: x509.Name, issuer: x509.Name, key: ec.EllipticCurvePrivateKey, life: timedelta
) -> x509.CertificateBuilder:
    now = datetime.now(UTC)
    return (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(issuer)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - _CLOCK_SKEW)
        .not_valid_after(now + life)
    )


def _alternative_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host.removesuffix("."))


def _key_pem(key: ec.EllipticCurvePrivateKey) -> bytes:
    return key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
