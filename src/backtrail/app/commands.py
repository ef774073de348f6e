"""Commands that start the service, connect a browser to it, or serve an assistant."""

import logging
import signal
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from backtrail.app.session import exclusive_session, running_service, session
from backtrail.errors import BacktrailError
from backtrail.store.atomic import write_atomically
from backtrail.store.home import Home
from backtrail.streams import move_stdin
from backtrail.ui.options import current_home
from backtrail.ui.terminal import say, say_rows, warn
from backtrail.ui.tokens import proxy_password
from backtrail.upkeep.interface import Status, UpkeepInterface

commands = typer.Typer()

Port = Annotated[
    int | None, typer.Option(min=0, max=65535, help="The app's port; 8470 by default.")
]
ProxyPort = Annotated[
    int | None, typer.Option(min=0, max=65535, help="The proxy's port; 8471 by default.")
]
Host = Annotated[
    str | None,
    typer.Option(help="Listen here instead of on loopback, with TLS and a proxy password."),
]
UpstreamCa = Annotated[
    Path | None, typer.Option(metavar="PEM", help="Also trust sites signed by this authority.")
]


@commands.command()
def browse(
    port: Port = None,
    proxy_port: ProxyPort = None,
    host: Host = None,
    upstream_ca: UpstreamCa = None,
) -> None:
    """Open a browser that records. Backtrail is started, unless it is running."""
    if status := running_service(current_home()):
        _open_window(status, upstream_ca)
    else:
        _serve(port, proxy_port, host, upstream_ca, with_window=True)


@commands.command()
def serve(
    port: Port = None,
    proxy_port: ProxyPort = None,
    host: Host = None,
    upstream_ca: UpstreamCa = None,
) -> None:
    """Run the app, the proxy and the background work, until Ctrl-C."""
    _serve(port, proxy_port, host, upstream_ca, with_window=False)


@commands.command()
def extension(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    store: Annotated[
        bool, typer.Option("--store", help="Write unpaired packages for the browsers' stores.")
    ] = False,
) -> None:
    """Write the extension for Chrome, Chromium, Edge or Brave. It is paired with this archive."""
    from backtrail.capture.extension import package

    folder = folder.expanduser().absolute()
    if store:
        folder.mkdir(parents=True, exist_ok=True)
        for family in package.Family:
            path = folder / f"backtrail-{family}.zip"
            write_atomically(path, package.extension_package(family))
            say(str(path))
        return
    home = current_home()
    with session(home) as opened:
        status = opened.get(UpkeepInterface).status()
    pairing = package.Pairing.of(status.url or _configured_url(home), status.token)
    package.write_unpacked(folder, pairing)
    say(f"The extension is in {folder}, paired with {pairing.app}. Keep that folder.")
    say("Open chrome://extensions, turn on Developer mode, choose Load unpacked, and pick it.")
    if not status.running:
        say("Backtrail is not running. Start it with `backtrail serve` or `backtrail autostart`.")


@commands.command()
def mcp() -> None:
    """Let an assistant read the archive. It speaks the Model Context Protocol on stdio."""
    try:
        from backtrail.app.assistant import create_server
    except ModuleNotFoundError as error:
        raise BacktrailError("This needs Backtrail installed with its `mcp` extra.") from error
    move_stdin()
    create_server(current_home()).run()


def _serve(
    port: int | None,
    proxy_port: int | None,
    host: str | None,
    ca: Path | None,
    *,
    with_window: bool,
) -> None:
    """Run the service until it is told to stop."""
    # Imported late, so that other commands start quickly.
    from backtrail.app.serving import serving

    logging.basicConfig(format="%(message)s", level=logging.WARNING)
    chosen: dict[str, Any] = {"port": port, "proxy_port": proxy_port, "host": host}
    chosen["upstream_ca"] = ca and str(ca.absolute())
    home = current_home()
    config = replace(home.config(), **{k: v for k, v in chosen.items() if v is not None})
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), exclusive_session(home) as core, ExitStack() as stack:
        with _uninterrupted():
            stack.enter_context(serving(core, config))
        server = core.server
        rows = {"Open": f"{server.url}/?token={core.token}"}
        if server.network_hosts and server.network_hosts[0] != server.host:
            rows["Or"] = f"{server.url_at(server.network_hosts[0])}/?token={core.token}"
        rows["Proxy"] = str(server.proxy_url)
        if server.network_hosts:
            rows["Proxy password"] = proxy_password(core.token)
        rows["Folder"] = str(home.path)
        state = "running, but paused" if core.policy.paused_until else "running"
        say(f"Backtrail is {state}. Ctrl-C stops it.")
        say_rows(rows)
        if with_window:
            try:
                _open_window(core.get(UpkeepInterface).status(), ca)
            except BacktrailError as error:
                warn(f"{error}\nOpen the link above to connect a browser yourself.")
        while True:
            time.sleep(1)  # a signal that lands on another thread is only acted on after this


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold back Ctrl-C and SIGTERM, so that no thread or process is left half started."""
    received: list[int] = []
    handlers = {
        each: signal.signal(each, lambda number, _: received.append(number))
        for each in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for each, handler in handlers.items():
            signal.signal(each, handler)
    if received:
        raise KeyboardInterrupt


def _configured_url(home: Home) -> str:
    """The address that the service will have once it is started."""
    from backtrail.ingest.address import ServerAddress

    config = home.config()
    if not config.port:
        raise BacktrailError("Backtrail's port is not known until it runs. Start it first.")
    return ServerAddress.of(config.host, config.port).url


def _open_window(status: Status, upstream_ca: Path | None) -> None:
    from backtrail.capture.browser import open_browser

    assert status.url
    home = current_home()
    trusted = [upstream_ca or home.config().upstream_ca]
    if status.url.startswith("https:"):  # the app's own certificate
        trusted.append(status.ca)
    authorities = [Path(path) for path in trusted if path]
    browser = open_browser(home.path, status.url, status.token, authorities)
    if not browser.has_extension:
        warn(
            "Nothing is recorded until you load the extension, once, by hand. The page that has "
            f"opened says how. Its folder is {browser.profile.extension}"
        )
