"""Starting the service at login: a systemd user unit, or a launchd agent."""

import os
import plistlib
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_config_path

from backtrail.errors import BacktrailError
from backtrail.store.home import Home

_LABEL = "backtrail"


@dataclass(frozen=True, slots=True)
class LoginItem:
    """A file that starts the service at login, with the commands that turn it on and off."""

    path: Path
    text: str
    enabling: list[list[str]]
    disabling: list[str]

    def enable(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_text(self.text, encoding="utf-8")
        for command in self.enabling:
            if failure := _run(command):
                raise BacktrailError(
                    f"Wrote {self.path}, but `{' '.join(command)}` failed: {failure}"
                )

    def disable(self) -> None:
        _run(self.disabling)  # it fails if the item was never loaded
        self.path.unlink(missing_ok=True)


def login_item(home: Home, platform: str = sys.platform) -> LoginItem:
    # Without -P, a random.py in the folder that it starts in would stand in for the real one.
    command = [sys.executable, "-P", "-m", "backtrail", "--home", str(home.path), "serve"]
    if platform == "darwin":
        return _launchd_agent(command)
    if platform == "linux":
        return _systemd_unit(command)
    raise BacktrailError(f"Have your system run this at login: {subprocess.list2cmdline(command)}")


def _systemd_unit(command: list[str]) -> LoginItem:
    unit = f"{_LABEL}.service"
    # Standard output has the link with the token, which must not reach the journal.
    text = f"""[Unit]
Description=Backtrail, a personal web archive

[Service]
ExecStart={" ".join(map(_systemd_quoted, command))}
StandardOutput=null
StandardError=journal
KillMode=mixed
Restart=on-failure
RestartSec=10

[Install]
WantedBy=default.target
"""
    systemctl = ["systemctl", "--user"]
    return LoginItem(
        user_config_path() / "systemd" / "user" / unit,
        text,
        [[*systemctl, "daemon-reload"], [*systemctl, "enable", "--now", unit]],
        [*systemctl, "disable", "--now", unit],
    )


def _systemd_quoted(argument: str) -> str:
    escapes = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "%": "%%", "$": "$$"}
    return f'"{argument.translate(str.maketrans(escapes))}"'


def _launchd_agent(command: list[str]) -> LoginItem:
    path = Path.home() / "Library" / "LaunchAgents" / f"{_LABEL}.plist"
    agent = {
        "Label": _LABEL,
        "ProgramArguments": command,
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
    }
    domain = f"gui/{os.getuid()}"
    return LoginItem(
        path,
        plistlib.dumps(agent).decode(),
        [["launchctl", "bootstrap", domain, str(path)]],
        ["launchctl", "bootout", f"{domain}/{_LABEL}"],
    )


def _run(command: list[str]) -> str:
    """Run a command. Returns why it failed, or nothing if it did not."""
    try:
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    except OSError as error:
        return f"{error.strerror}."
    return (" ".join(done.stderr.split()) or "it gave no reason.") if done.returncode else ""
