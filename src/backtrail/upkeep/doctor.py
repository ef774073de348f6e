"""Looks for what would keep Backtrail from working on this machine, and says how to mend it."""

import subprocess
from collections.abc import Iterator
from contextlib import AbstractContextManager
from datetime import UTC, datetime, timedelta

from backtrail.capture.listening import listen
from backtrail.capture.proxy.authority import Authority
from backtrail.errors import BacktrailError
from backtrail.replay.chromium import find_chromium
from backtrail.search import models
from backtrail.store.config import Config
from backtrail.store.home import Home
from backtrail.ui.amounts import format_size
from backtrail.ui.feature import Session
from backtrail.upkeep.interface import Finding, Status, UpkeepInterface

_CERTIFICATE_NOTICE = timedelta(days=60)


def examine(home: Home, session: AbstractContextManager[Session]) -> Iterator[Finding]:
    """Check the folder, ports, certificate, browser, model, disk and background stages."""
    try:
        config = home.config()
        with session as backtrail:
            status = backtrail.get(UpkeepInterface).status()
    except (BacktrailError, OSError) as error:
        yield Finding("folder", "fault", str(error))
        return
    yield Finding("folder", "ok", str(home.path))
    yield _ports(config, status)
    yield _certificate(Authority(home.path))
    yield _browser()
    yield _model(config)
    yield _disk(status)
    for stage, trouble in status.troubles.items():
        yield Finding(stage, "fault" if stage == "words" else "warning", trouble)


def _ports(config: Config, status: Status) -> Finding:
    if status.running:
        return Finding("ports", "ok", f"Serving at {status.url}, with the proxy at {status.proxy}.")
    for key, port in (("port", config.port), ("proxy_port", config.proxy_port)):
        try:
            listen(config.host, port, f"Set another {key} in config.toml.").close()
        except BacktrailError as error:
            return Finding("ports", "fault", str(error))
    return Finding("ports", "ok", f"{config.port} and {config.proxy_port} are free.")


def _certificate(authority: Authority) -> Finding:
    path, expiry = authority.certificate_path, authority.certificate.not_valid_after_utc
    left = expiry - datetime.now(UTC)
    if left > _CERTIFICATE_NOTICE:
        return Finding("certificate", "ok", f"{path} is valid until {expiry:%Y-%m-%d}.")
    return Finding(
        "certificate",
        "warning" if left > timedelta() else "fault",
        f"{path} is valid only until {expiry:%Y-%m-%d}.",
        f"Stop Backtrail, delete the .pem files in {path.parent}, and trust the new certificate.",
    )


def _browser() -> Finding:
    without = "Without it there is no `browse` window, and no thumbnail or layout."
    try:
        program = find_chromium()
        if program.suffix != ".exe":  # on Windows, --version opens a window
            subprocess.run([program, "--version"], capture_output=True, check=True, timeout=60)
    except BacktrailError as error:
        return Finding("browser", "warning", without, str(error))
    except (OSError, subprocess.SubprocessError):
        cure = "Reinstall it, or name another in BACKTRAIL_CHROMIUM."
        return Finding("browser", "warning", f"{program} does not start. {without}", cure)
    return Finding("browser", "ok", str(program))


def _model(config: Config) -> Finding:
    if not config.meaning:
        return Finding("model", "ok", "Search by meaning is turned off in config.toml.")
    if not models.is_installed():
        cure = "Install Backtrail with its `meaning` extra."
        return Finding("model", "warning", "Search goes by words only.", cure)
    if not models.ENGLISH.is_downloaded():
        cure = "It is fetched once there is a page; `backtrail index --only meaning` does so now."
        return Finding("model", "warning", "The sentence model is not downloaded yet.", cure)
    return Finding("model", "ok", str(models.ENGLISH.folder))


def _disk(status: Status) -> Finding:
    free = f"{format_size(status.space.free)} free."
    if status.space.level == "ample" and not status.stopped:
        return Finding("disk", "ok", free)
    cure = "Make room, or forget old pages: `backtrail expiry --quota SIZE`."
    text = f"{free} {status.stopped}".strip()
    return Finding("disk", "fault" if status.stopped else "warning", text, cure)
