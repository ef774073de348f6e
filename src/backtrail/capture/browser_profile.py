"""The profile that `browse` opens. It lies outside the home: cookies are no part of the archive."""

import base64
import hashlib
import json
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import platformdirs

from backtrail.capture.extension.package import Pairing, write_unpacked
from backtrail.capture.system_network import read_certificates
from backtrail.errors import BacktrailError
from backtrail.replay.chromium import confined_profile_folder
from backtrail.store.atomic import write_atomically

_PROFILES = "backtrail-browser"
_PROXY_EXTENSION = "Backtrail extension"  # the folder of release 0.1.0's
_OWNER = "Backtrail browser"  # names the program whose profile it is


@dataclass(frozen=True, slots=True)
class Profile:
    """A browser program and the profile folder that `browse` opens it with."""

    program: Path
    folder: Path

    @classmethod
    def for_each(cls, programs: Sequence[Path], home: Path) -> list["Profile"]:
        """A profile for each browser, since none can read another's sign-ins. Used ones first."""
        name = hashlib.sha256(os.fsencode(home.resolve())).hexdigest()[:16]
        usual = platformdirs.user_data_path(_PROFILES, appauthor=False) / name
        owner = _owner_of(usual) or programs[0].name
        profiles = []
        for program in programs:
            if own_folder := confined_profile_folder(program):
                folder = own_folder / _PROFILES / name
            else:
                folder = (
                    usual if program.name == owner else usual.with_name(f"{name}-{program.name}")
                )
            profiles.append(cls(program, folder))
        return sorted(profiles, key=lambda profile: not _owner_of(profile.folder))

    @property
    def extension(self) -> Path:
        return self.folder / "Backtrail recorder"

    def prepare(self, pairing: Pairing, launcher: str, authorities: Sequence[Path]) -> None:
        """Write the paired extension and the trusted certificates into the profile."""
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if (self.folder / _PROXY_EXTENSION).exists():
                self._stop_using_proxy()
            write_unpacked(self.extension, pairing, scripts=True, launcher=launcher)
            with _editing(self.folder / "Default" / "Preferences") as preferences:
                certificates = (each for path in authorities for each in read_certificates(path))
                trusted = [base64.b64encode(each).decode() for each in certificates]
                preferences.setdefault("certificates", {})["ca_certificates"] = trusted
        except OSError as error:
            raise BacktrailError(
                f"Cannot set up the browser in {self.folder}: {error.strerror}."
            ) from error

    def claim(self) -> None:
        """Record that this profile belongs to its program."""
        write_atomically(self.folder / _OWNER, os.fsencode(self.program.name))

    def _stop_using_proxy(self) -> None:
        """Undo what release 0.1.0 set up, and leave the sign-ins and all else."""
        # Chromium obeys the proxy that an extension once set, even if that is no longer loaded.
        for path in (self.folder / "Default").glob("*Preferences"):
            with _editing(path) as preferences:
                extensions = preferences.get("extensions", {}).get("settings", {})
                for key, extension in list(extensions.items()):
                    if extension.get("path", "").endswith(_PROXY_EXTENSION):
                        del extensions[key]
        with _editing(self.folder / "Default" / "Preferences") as preferences:
            preferences.get("incognito", {}).pop("mode_availability", None)
            preferences.get("net", {}).pop("network_prediction_options", None)
        with _editing(self.folder / "Local State") as state:
            state.get("profile", {}).pop("browser_guest_enabled", None)
        for name in ("Backtrail cache", _PROXY_EXTENSION):
            shutil.rmtree(self.folder / name, ignore_errors=True)


def _owner_of(folder: Path) -> str:
    try:
        return os.fsdecode((folder / _OWNER).read_bytes())
    except OSError:
        return ""


@contextmanager
def _editing(path: Path) -> Iterator[dict[str, Any]]:
    """Yield one of Chromium's JSON files of settings, and write it back."""
    try:
        settings = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        settings = {}
    yield settings
    path.parent.mkdir(exist_ok=True)
    write_atomically(path, json.dumps(settings).encode())
