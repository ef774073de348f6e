"""Finds the browsers of Chromium's family on this machine."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from backtrail.errors import BacktrailError

WIDTH, HEIGHT = 1280, 800  # of the window that pages are rendered in
# For each: its commands, its application on macOS, its program on Windows, and its Flatpak.
# Google's own comes last, since it refuses to load an extension from the command line.
_BROWSERS = (
    ("chromium chromium-browser", "Chromium", "Chromium/Application/chrome.exe",
     "org.chromium.Chromium"),
    ("brave-browser brave", "Brave Browser", "BraveSoftware/Brave-Browser/Application/brave.exe",
     "com.brave.Browser"),
    ("microsoft-edge microsoft-edge-stable", "Microsoft Edge",
     "Microsoft/Edge/Application/msedge.exe", "com.microsoft.Edge"),
    ("google-chrome google-chrome-stable", "Google Chrome", "Google/Chrome/Application/chrome.exe",
     "com.google.Chrome"),
)  # fmt: skip
_WINDOWS_FOLDERS = ("PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA")
_SNAP_COMMAND = re.compile(r"/snap/bin/([\w-]+)")

# Keeps a Chromium that works for Backtrail, and that nobody browses in, from calling its maker.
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
    return installed_browsers()[0]


def installed_browsers() -> list[Path]:
    """The browser that BACKTRAIL_CHROMIUM names, or else all installed ones, best first."""
    chosen = os.environ.get("BACKTRAIL_CHROMIUM")
    found = (shutil.which(candidate) for candidate in ([chosen] if chosen else _candidates()))
    # A snap's command is a link to `snap` itself, so only its own name tells it from another.
    distinct: dict[tuple[str, str], Path] = {}
    for program in map(Path, filter(None, found)):
        distinct.setdefault((os.path.realpath(program), _snap_of(program)), program)
    if distinct:
        return list(distinct.values())
    if chosen:
        raise NoChromiumError(f"BACKTRAIL_CHROMIUM names {chosen}, which is not a program.")
    raise NoChromiumError(
        "Chromium was not found, nor Chrome, Edge or Brave. Install one (on Debian: apt install "
        "chromium), or set BACKTRAIL_CHROMIUM to its path."
    )


def confined_profile_folder(program: Path) -> Path | None:
    """The folder where a snap or a Flatpak may keep a profile. None for other programs."""
    if snap := _snap_of(program):
        return Path.home() / "snap" / snap / "common"
    if program.parent.match("flatpak/exports/bin"):
        return Path.home() / ".var" / "app" / program.name / "data"
    return None


def can_sandbox() -> bool:
    """Whether Chromium can use its sandbox, which it cannot as root."""
    return not (hasattr(os, "geteuid") and os.geteuid() == 0)


def _candidates() -> Iterator[str | Path]:
    home = Path.home()
    for commands, application, windows_program, flatpak in _BROWSERS:
        yield from commands.split()
        yield from (f"/snap/bin/{command}" for command in commands.split())
        for folder in (Path("/Applications"), home / "Applications"):
            yield folder / f"{application}.app" / "Contents" / "MacOS" / application
        for root in filter(None, map(os.environ.get, _WINDOWS_FOLDERS)):
            yield Path(root, windows_program)
        for folder in (home / ".local" / "share", Path("/var/lib")):
            yield folder / "flatpak" / "exports" / "bin" / flatpak


def _snap_of(program: Path) -> str:
    """The name of the snap that a program is or, like Ubuntu's `chromium-browser`, runs."""
    if program.parent.match("snap/bin"):
        return program.name
    try:
        with program.open("rb") as file:
            start = file.read(4096).decode("latin-1")
    except OSError:
        return ""
    command = _SNAP_COMMAND.search(start) if start.startswith("#!") else None
    return command[1] if command else ""
