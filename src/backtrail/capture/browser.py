"""Opens a Chromium profile that is set up for the proxy, and changes nothing else."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import platformdirs

from backtrail.capture.extension.package import extension_folder
from backtrail.capture.proxy.authority import Authority
from backtrail.capture.proxy.settings import ProxySettings
from backtrail.capture.proxy.start_page import StartPage
from backtrail.errors import BacktrailError
from backtrail.page.hosts import bracketed
from backtrail.replay.chromium import QUIET_FLAGS, can_sandbox, find_chromium
from backtrail.store.atomic import write_atomically
from backtrail.ui.tokens import extension_token

_EXTENSION = "Backtrail extension"
_CACHE = "Backtrail cache"
_EVERY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}
_NO_PRELOADING = 2
_PRIVATE_WINDOWS_ON, _PRIVATE_WINDOWS_OFF = 0, 1


@dataclass(frozen=True, slots=True)
class Browser:
    process: "subprocess.Popen[bytes]"  # ends at once if the profile was open already
    has_extension: bool  # if not, private windows are turned off


def open_browser(
    settings: ProxySettings, url: str, *, profile: Path | None = None, flags: Sequence[str] = ()
) -> Browser:
    """Show `url`, and return once the browser is using the proxy. It may outlive this process."""
    program = find_chromium()
    if not (_has_screen() or "--headless" in flags):
        raise BacktrailError("There is no screen to open a browser on.")
    profile = profile or profile_folder(settings.home)
    # Google's own builds ignore --load-extension. Of the others, we find out by trying.
    is_branded = "google" in str(program).lower()
    for with_extension in (False,) if is_branded else (True, False):
        prepare_profile(settings, profile, with_extension=with_extension)
        arguments = browser_flags(settings, profile, with_extension=with_extension)
        with StartPage(url) as start:
            process = _spawn([str(program), *arguments, *flags, start.url])
            if start.wait_for_proxy(process):
                return Browser(process, with_extension)
        process.terminate()
        process.wait()
    raise BacktrailError(f"{program.name} is not using the proxy. Close its windows and try again.")


def profile_folder(home: Path) -> Path:
    """One for each home, and outside it: cookies and history are no part of the archive."""
    name = hashlib.sha256(os.fsencode(home.resolve())).hexdigest()[:16]
    return platformdirs.user_data_path("backtrail-browser", appauthor=False) / name


def browser_flags(
    settings: ProxySettings, profile: Path, *, with_extension: bool = True
) -> list[str]:
    flags = [
        *QUIET_FLAGS,
        f"--user-data-dir={profile}",
        f"--disk-cache-dir={profile / _CACHE}",
        f"--ignore-certificate-errors-spki-list={Authority(settings.home).spki_hash}",
        "--no-default-browser-check",
        *([] if can_sandbox() else ["--no-sandbox"]),
    ]
    if with_extension:
        return [*flags, f"--load-extension={profile / _EXTENSION}"]
    return [
        *flags,
        f"--proxy-server={_proxy_host(settings)}:{settings.port},direct://",
        f"--proxy-bypass-list={';'.join(_bypass(settings))}",
    ]


def prepare_profile(settings: ProxySettings, profile: Path, *, with_extension: bool = True) -> None:
    try:
        profile.mkdir(mode=0o700, parents=True, exist_ok=True)
        # What the cache holds, the browser does not ask for, and the archive may lack it.
        shutil.rmtree(profile / _CACHE, ignore_errors=True)
        _install_extension(settings, profile / _EXTENSION)
        # A proxy set on the command line would record private and guest windows too.
        private_windows = _PRIVATE_WINDOWS_ON if with_extension else _PRIVATE_WINDOWS_OFF
        _set(
            profile / "Default" / "Preferences",
            incognito={"mode_availability": private_windows},
            net={"network_prediction_options": _NO_PRELOADING},
        )
        _set(profile / "Local State", profile={"browser_guest_enabled": with_extension})
    except OSError as error:
        raise BacktrailError(
            f"Cannot set up the browser in {profile}: {error.strerror}."
        ) from error


def _install_extension(settings: ProxySettings, folder: Path) -> None:
    shutil.copytree(extension_folder(), folder, copy_function=shutil.copyfile, dirs_exist_ok=True)
    host, scheme = _proxy_host(settings), "https" if settings.needs_credentials else "http"
    proxy = {"host": host, "port": settings.port, "bypass": _bypass(settings)}
    app = f"{scheme}://{host}:{settings.app_port}"
    pairing = {"app": app, "token": extension_token(settings.token)} if settings.token else None
    _write_json(folder / "settings.json", {"proxy": proxy, "pairing": pairing})


def _set(path: Path, **sections: dict[str, Any]) -> None:
    """Change some of Chromium's settings and keep the user's others."""
    try:
        stored = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        stored = {}
    for name, values in sections.items():
        stored.setdefault(name, {}).update(values)
    _write_json(path, stored)


def _write_json(path: Path, value: object) -> None:
    path.parent.mkdir(exist_ok=True)
    write_atomically(path, json.dumps(value).encode())


def _proxy_host(settings: ProxySettings) -> str:
    return bracketed(_EVERY_ADDRESS.get(settings.host, settings.host))


def _bypass(settings: ProxySettings) -> list[str]:
    """Loopback sites are recorded like any other. Only Backtrail itself is reached directly."""
    host = _proxy_host(settings)
    own_hosts = dict.fromkeys([host, "127.0.0.1", "[::1]", "localhost", "*.localhost"])
    own_pages = [f"{own}:{settings.app_port}" for own in own_hosts]
    return ["<-loopback>", *own_pages, f"{host}:{settings.port}"]


def _has_screen() -> bool:
    is_desktop = sys.platform in ("darwin", "win32")
    return is_desktop or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def _spawn(command: list[str]) -> "subprocess.Popen[bytes]":
    quiet = subprocess.DEVNULL
    try:
        # In a session of its own, so that Ctrl-C in the terminal does not close the user's tabs.
        return subprocess.Popen(
            command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True
        )
    except OSError as error:
        raise BacktrailError(f"Cannot run {command[0]}: {error.strerror}.") from error
