"""Both halves of an intercepted TLS connection."""

import ssl
from functools import lru_cache
from typing import Any

from mitmproxy import connection
from OpenSSL import SSL, crypto

from backtrail.capture.proxy.authority import Authority, new_key
from backtrail.capture.proxy.relay.patches import expect_host
from backtrail.capture.system_network import trusted_authorities

_HTTP1 = b"http/1.1"
_CIPHERS = b"ECDHE+AESGCM:ECDHE+CHACHA20:ECDHE+AES:RSA+AESGCM:RSA+AES:!AESCCM"


class Handshakes:
    """Sets up TLS with the browser, under the home's authority, and with the real server."""

    def __init__(self, authority: Authority, trusted: list[bytes]) -> None:
        key = new_key()
        self._certificate = lru_cache(1024)(lambda host: authority.issue([host], key))

        self._toward_client = _context(SSL.TLS_SERVER_METHOD)
        self._toward_client.use_privatekey(key)
        self._toward_client.add_extra_chain_cert(authority.certificate)
        self._toward_client.set_alpn_select_callback(_select_protocol)

        self._toward_server = _context(SSL.TLS_CLIENT_METHOD)
        self._toward_server.set_verify(SSL.VERIFY_PEER)
        _trust_system(self._toward_server, trusted)
        self._toward_server.load_verify_locations(str(authority.certificate_path))  # the app's

    def with_client(self, server: connection.Server) -> SSL.Connection:
        assert server.address
        tls = SSL.Connection(self._toward_client)
        tls.use_certificate(self._certificate(server.address[0]))
        # The browser speaks what the server speaks. If there is no server, HTTP/1.1 ends the
        # connection with the error page, so that a reload tries afresh.
        tls.set_app_data(server.alpn or _HTTP1)
        tls.set_accept_state()
        return tls

    def with_server(self, client: connection.Client, server: connection.Server) -> SSL.Connection:
        assert server.address
        tls = SSL.Connection(self._toward_server)
        expect_host(tls, server.address[0].removesuffix("."))
        if offers := [client.alpn] if client.alpn == _HTTP1 else list(client.alpn_offers):
            tls.set_alpn_protos(offers)
        tls.set_connect_state()
        return tls


def _context(method: int) -> SSL.Context:
    context = SSL.Context(method)
    context.set_min_proto_version(SSL.TLS1_2_VERSION)
    context.set_cipher_list(_CIPHERS)
    context.set_mode(SSL.MODE_RELEASE_BUFFERS)
    return context


def _trust_system(context: SSL.Context, extra: list[bytes]) -> None:
    # Python's own OpenSSL knows where this system keeps its authorities; pyOpenSSL's does not.
    if folder := ssl.get_default_verify_paths().capath:
        context.load_verify_locations(None, folder)
    store = context.get_cert_store()
    assert store
    store.set_flags(crypto.X509StoreFlags.PARTIAL_CHAIN)
    for certificate in (*trusted_authorities(), *extra):
        store.add_cert(crypto.load_certificate(crypto.FILETYPE_ASN1, certificate))


def _select_protocol(tls: SSL.Connection, offers: Any) -> Any:
    wanted = tls.get_app_data()
    return wanted if wanted in offers else SSL.NO_OVERLAPPING_PROTOCOLS
