"""Listening sockets, with errors that say what to do."""

import errno
import socket

from backtrail.errors import BacktrailError, UsageError


def listen(host: str, port: int, advice: str) -> socket.socket:
    """Open a listening socket. `advice` tells the user how to choose another port."""
    if not host.strip():  # the system would take that for every address
        raise UsageError("The host to listen on is empty. Leave it out to stay on loopback.")
    if not 0 <= port < 2**16:
        raise UsageError(f"{port} is not a port number.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server(
            (host, port), family=family, backlog=512, dualstack_ipv6=host == "::"
        )
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise BacktrailError(f"Port {port} is in use. {advice}") from None
        raise BacktrailError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from None
    # Accepted connections inherit this. Without it each small response waits for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
