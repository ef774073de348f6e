"""Opens a browser with a profile of its own, in which the extension records."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO
from urllib.parse import urlencode

from backtrail.capture.browser_profile import Profile
from backtrail.capture.extension.package import Pairing
from backtrail.capture.start_page import StartPage
from backtrail.errors import BacktrailError
from backtrail.replay.chromium import can_sandbox, installed_browsers

# Google's own builds have the extension only if it was once loaded by hand.
_TIMEOUT_SECONDS, _CHROME_TIMEOUT_SECONDS = 30, 4
_QUOTED_LINES = 3


@dataclass(frozen=True, slots=True)
class Browser:
    process: "subprocess.Popen[bytes]"  # ends at once if the profile was open already
    profile: Profile
    has_extension: bool  # if not, it shows how to load it


def open_browser(home: Path, app_url: str, token: str, authorities: Sequence[Path] = ()) -> Browser:
    """Show the app in the first browser that starts. It may outlive this process.

    `authorities` are the PEM files that its profile is to trust.
    """
    programs = installed_browsers()
    if not _has_screen():
        raise BacktrailError("There is no screen to open a browser on.")
    failures = []
    for profile in Profile.for_each(programs, home):
        try:
            return _open(profile, app_url, token, authorities)
        except BacktrailError as error:
            failures.append(str(error))
    raise BacktrailError("\n".join(failures))


def browser_flags(profile: Profile) -> list[str]:
    """The command-line flags for a profile. None changes the browser's protections or updates."""
    return [
        f"--user-data-dir={profile.folder}",
        f"--load-extension={profile.extension}",
        "--silent-debugger-extension-api",
        "--no-first-run",
        "--no-default-browser-check",
        *([] if can_sandbox() else ["--no-sandbox"]),
    ]


def _open(profile: Profile, app_url: str, token: str, authorities: Sequence[Path]) -> Browser:
    app = f"{app_url}/?{urlencode({'token': token})}"
    setup = f"{app_url}/setup?{urlencode({'load': profile.extension, 'token': token})}"
    is_chrome = "google" in str(profile.program).lower()
    timeout = _CHROME_TIMEOUT_SECONDS if is_chrome else _TIMEOUT_SECONDS
    # A file, since a pipe would break when this process ends.
    with StartPage(app, setup, timeout) as start, tempfile.TemporaryFile() as errors:
        profile.prepare(Pairing.of(app_url, token), start.url, authorities)
        first = start.write_file(profile.folder / "Backtrail start.html")
        process = _spawn([str(profile.program), *browser_flags(profile), first], errors)
        try:
            has_extension = start.wait_for(process)
        except BacktrailError as error:
            process.terminate()
            process.wait()
            raise BacktrailError(f"{profile.program} {error}.{_quoted_errors(errors)}") from None
    profile.claim()
    return Browser(process, profile, has_extension)


def _quoted_errors(errors: IO[bytes]) -> str:
    errors.seek(0)
    lines = errors.read().decode(errors="replace").strip().splitlines()[-_QUOTED_LINES:]
    return "".join([" It said:", *(f"\n    {line[:500]}" for line in lines)]) if lines else ""


def _has_screen() -> bool:
    is_desktop = sys.platform in ("darwin", "win32")
    return is_desktop or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def _spawn(command: list[str], errors: IO[bytes]) -> "subprocess.Popen[bytes]":
    quiet = subprocess.DEVNULL
    try:
        # In a session of its own, so that Ctrl-C in the terminal does not close the user's tabs.
        return subprocess.Popen(
            command, stdin=quiet, stdout=quiet, stderr=errors, start_new_session=True
        )
    except OSError as error:
        raise BacktrailError(f"Cannot run {command[0]}: {error.strerror}.") from error
