import plistlib
from pathlib import Path

import pytest

from backtrail.errors import BacktrailError
from backtrail.store.home import Home
from backtrail.upkeep.autostart import login_item

HOME = Home(Path('/data/my "100%" $archive'))


def test_an_odd_folder_name_stays_one_argument():
    assert r'"--home" "/data/my \"100%%\" $$archive" "serve"' in login_item(HOME, "linux").text
    agent = plistlib.loads(login_item(HOME, "darwin").text.encode())
    assert agent["ProgramArguments"][-3:] == ["--home", str(HOME.path), "serve"]


def test_the_unit_is_written_enabled_and_removed(tmp_path, monkeypatch):
    systemctl = tmp_path / "systemctl"
    systemctl.write_text(f'#!/bin/sh\necho "$@" >> {tmp_path}/calls\n')
    systemctl.chmod(0o700)
    for name in ("PATH", "HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    item = login_item(HOME, "linux")
    item.enable()
    assert item.path.is_relative_to(tmp_path)
    assert item.path.read_text() == item.text
    item.disable()
    assert not item.path.exists()
    assert (tmp_path / "calls").read_text().splitlines() == [
        "--user daemon-reload",
        "--user enable --now backtrail.service",
        "--user disable --now backtrail.service",
    ]
    systemctl.unlink()
    with pytest.raises(BacktrailError, match="daemon-reload` failed"):
        item.enable()
