import io
import json
import zipfile

import pytest

from backtrail.capture.extension.package import Family, extension_package, settings_in
from backtrail.ui.tokens import extension_token
from tests.support.service import make_home, run


def test_the_command_writes_a_paired_extension_and_updates_it(tmp_path):
    home, folder = make_home(tmp_path / "home", port=8123), tmp_path / "my extension"
    for _ in range(2):
        assert "Load unpacked" in run(home, "extension", folder).out
    pairing = {"app": "http://127.0.0.1:8123", "token": extension_token(home.token)}
    assert settings_in(folder) == {"version": 1, "pairing": pairing}
    assert (folder / "background.js").exists()


def test_it_overwrites_nobodys_files(home, tmp_path):
    (tmp_path / "manifest.json").write_text('{"name": "Mine"}')
    assert "holds other files" in run(home, "extension", tmp_path, status=2).err
    assert "is a file" in run(home, "extension", tmp_path / "manifest.json", status=2).err
    assert (tmp_path / "manifest.json").read_text() == '{"name": "Mine"}'


@pytest.mark.parametrize(
    ("family", "background"), [(Family.CHROMIUM, "service_worker"), (Family.FIREFOX, "scripts")]
)
def test_a_stores_package_has_no_secret_and_nothing_for_the_other(family, background):
    package = zipfile.ZipFile(io.BytesIO(extension_package(family)))
    manifest = json.loads(package.read("manifest.json"))
    assert set(manifest["background"]) == {background, "type"}
    assert ("browser_specific_settings" in manifest) == (family is Family.FIREFOX)
    assert "settings.json" not in package.namelist()
