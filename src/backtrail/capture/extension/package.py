"""The extension's files, as they are handed to a browser or to a store."""

import io
import json
import shutil
import zipfile
from dataclasses import dataclass
from enum import StrEnum
from importlib.resources import files
from pathlib import Path
from typing import Any

from backtrail.errors import UsageError
from backtrail.store.atomic import write_atomically
from backtrail.ui.tokens import extension_token

_MANIFEST, _SETTINGS = "manifest.json", "settings.json"


class Family(StrEnum):
    CHROMIUM = "chromium"
    FIREFOX = "firefox"


# The manifest in the source serves both families. Stores refuse what is meant for the other.
_ONLY_FOR = {
    Family.CHROMIUM: {
        "minimum_chrome_version",
        "service_worker",
        "cookies",
        "debugger",
        "pageCapture",
    },
    Family.FIREFOX: {
        "browser_specific_settings",
        "scripts",
        "webRequestBlocking",
        "webRequestFilterResponse",
    },
}


@dataclass(frozen=True, slots=True)
class Pairing:
    """The address and token with which the extension reaches one home."""

    app: str
    token: str

    @classmethod
    def of(cls, app_url: str, home_token: str) -> "Pairing":
        return cls(app_url, extension_token(home_token))


def extension_folder() -> Path:
    return Path(str(files("backtrail.capture.extension") / "webextension"))


def extension_package(family: Family | None = None) -> bytes:
    """A ZIP file with no secret in it, for one family's store or else for any browser."""
    folder, package = extension_folder(), io.BytesIO()
    with zipfile.ZipFile(package, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as writer:
        writer.writestr(_MANIFEST, _manifest(family))
        for path in sorted(folder.rglob("*.*")):
            if path.name != _MANIFEST:
                writer.write(path, path.relative_to(folder))
    return package.getvalue()


def write_unpacked(folder: Path, pairing: Pairing, **settings: object) -> None:
    """Write or update a paired extension for Chromium. `settings` are read by `settings.js`."""
    if folder.is_dir() and any(folder.iterdir()) and not _is_extension(folder):
        raise UsageError(f"{folder} holds other files. Choose a new or empty folder.")
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file. Choose a new or empty folder.")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_atomically(folder / _MANIFEST, _manifest(Family.CHROMIUM))
    for path in extension_folder().rglob("*.*"):
        if path.name != _MANIFEST:
            copy = folder / path.relative_to(extension_folder())
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)
    settings |= {"version": 1, "pairing": {"app": pairing.app, "token": pairing.token}}
    write_atomically(folder / _SETTINGS, json.dumps(settings).encode())


def settings_in(folder: Path) -> dict[str, Any]:
    """The settings that `write_unpacked` wrote to a folder; empty if it never did."""
    return _read_object(folder / _SETTINGS)


def _is_extension(folder: Path) -> bool:
    return _read_object(folder / _MANIFEST).get("name") == "Backtrail"


def _read_object(path: Path) -> dict[str, Any]:
    try:
        found = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return found if isinstance(found, dict) else {}


def _manifest(family: Family | None) -> bytes:
    foreign = {name for other in Family if family not in (None, other) for name in _ONLY_FOR[other]}

    def without_foreign(entries: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in entries.items() if name not in foreign}

    source = (extension_folder() / _MANIFEST).read_bytes()
    manifest = json.loads(source, object_hook=without_foreign)
    manifest["permissions"] = [name for name in manifest["permissions"] if name not in foreign]
    return json.dumps(manifest, indent=2).encode()
