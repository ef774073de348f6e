"""Finds the Chromium on this machine."""

import os
import shutil
from pathlib import Path

from backtrail.errors import BacktrailError

# Unbranded builds come first: branded Chrome may refuse to load an extension from the command line.
_CANDIDATES = (
    "chromium",
    "chromium-browser",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "brave-browser",
    "microsoft-edge",
    "google-chrome",
    "google-chrome-stable",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    r"C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe",
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
)

# Keeps Chromium from calling its maker's servers on its own.
QUIET_FLAGS = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
)


class NoChromiumError(BacktrailError):
    pass


def find_chromium() -> Path:
    chosen = os.environ.get("BACKTRAIL_CHROMIUM")
    for candidate in [chosen] if chosen else _CANDIDATES:
        if found := shutil.which(candidate):
            return Path(found)
    if chosen:
        raise NoChromiumError(f"BACKTRAIL_CHROMIUM names {chosen}, which is not a program.")
    raise NoChromiumError(
        "Chromium was not found. Install it (on Debian: apt install chromium), "
        "or set BACKTRAIL_CHROMIUM to its path."
    )


def can_sandbox() -> bool:
    """Chromium refuses to start with its sandbox as root."""
    return not (hasattr(os, "geteuid") and os.geteuid() == 0)
