"""Finds the histories of the browsers on this machine. It does not open them."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

# Each browser's folder below a system's place for settings: Linux, macOS, then Windows.
_CHROMIUM_FAMILY = {
    "Chrome": ("google-chrome*", "Google/Chrome*", "Google/Chrome*/User Data"),
    "Chromium": ("chromium", "Chromium", "Chromium/User Data"),
    "Edge": ("microsoft-edge*", "Microsoft Edge*", "Microsoft/Edge*/User Data"),
    "Brave": ("BraveSoftware/*", "BraveSoftware/*/User Data"),
    "Vivaldi": ("vivaldi", "Vivaldi", "Vivaldi/User Data"),
    "Opera": ("opera", "com.operasoftware.Opera*", "Opera Software/*"),
    "Arc": ("Arc/User Data",),
}
_FIREFOX_FAMILY = {
    "Firefox": (
        ".mozilla/firefox",
        "mozilla/firefox",
        "Firefox/Profiles",
        "Mozilla/Firefox/Profiles",
    ),
    "LibreWolf": (".librewolf", "librewolf/Profiles"),
    "Zen": (".zen", "zen/Profiles"),
}
_PLACES = (
    ".config",
    "Library/Application Support",
    "AppData/Local",
    "AppData/Roaming",
    "snap/*/common",
    ".var/app/*",
    ".var/app/*/config",
)
_BUILT_IN_PROFILES = ("System Profile", "Guest Profile")


@dataclass(frozen=True, slots=True)
class Profile:
    browser: str
    name: str
    history: Path
    used: datetime | None  # None if the system does not let us look


def find_profiles() -> list[Profile]:
    """The browser profiles on this machine, most recently used first."""
    found = {profile.history.resolve(): profile for profile in _profiles(Path.home())}
    return sorted(found.values(), key=lambda each: -each.used.timestamp() if each.used else 0)


def _profiles(home: Path) -> Iterator[Profile]:
    moved = filter(None, map(os.environ.get, ("XDG_CONFIG_HOME", "LOCALAPPDATA", "APPDATA")))
    for place in (home, *_matches(home, *_PLACES), *map(Path, moved)):
        for browser, folders in _CHROMIUM_FAMILY.items():
            for folder in _matches(place, *folders) if place != home else ():
                for history in _matches(folder, "History", "*/History"):
                    if history.parent.name not in _BUILT_IN_PROFILES:
                        yield _profile(browser, _chromium_name(history.parent), history)
        for browser, folders in _FIREFOX_FAMILY.items():
            for history in _matches(place, *(f"{folder}/*/places.sqlite" for folder in folders)):
                yield _profile(browser, history.parent.name.split(".", 1)[-1], history)
    for folder in _matches(home, "Library/Safari"):
        yield _profile("Safari", "", folder / "History.db")


def _matches(folder: Path, *patterns: str) -> list[Path]:
    found: list[Path] = []
    for pattern in patterns:
        with suppress(OSError):
            found += folder.glob(pattern)
    return found


def _profile(browser: str, name: str, history: Path) -> Profile:
    with suppress(OSError):
        return Profile(browser, name, history, datetime.fromtimestamp(history.stat().st_mtime, UTC))
    return Profile(browser, name, history, None)


def _chromium_name(profile: Path) -> str:
    with suppress(OSError, ValueError, LookupError, TypeError):
        state = json.loads((profile.parent / "Local State").read_bytes())
        return str(state["profile"]["info_cache"][profile.name]["name"])
    return profile.name
