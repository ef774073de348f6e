import io
import json
import zipfile

from backtrail.capture.extension.package import Pairing, write_unpacked
from backtrail.ui.tokens import extension_token


def test_the_set_up_page_gives_a_code_and_a_package_without_secrets(app):
    page = app.page("/setup/extension")
    code = page.css_first("#pairing-code").attributes["value"]
    assert code == f"{app.url}/#{extension_token(app.backtrail.token)}"
    assert app.backtrail.token not in page.html
    link = page.css_first("a[href*='.zip']").attributes["href"]
    package = zipfile.ZipFile(io.BytesIO(app.client.get(link).content))
    assert json.loads(package.read("manifest.json"))["incognito"] == "not_allowed"
    assert "settings.json" not in package.namelist()


def test_the_set_up_page_names_only_a_folder_that_holds_this_homes_extension(app, tmp_path):
    for name, token in (("ours", app.backtrail.token), ("theirs", "another token")):
        write_unpacked(tmp_path / name, Pairing.of(app.url, token))
        page = app.page("/setup", load=str(tmp_path / name))
        assert (str(tmp_path) in page.html) == (name == "ours")
