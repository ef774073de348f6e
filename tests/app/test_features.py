"""A feature is one folder: the rest works without it."""

import re
import subprocess
import sys

import pytest

from backtrail.app import features
from backtrail.forget.service import Forgetting
from backtrail.store.selection import Selection
from tests.support.app import served_app
from tests.support.exchanges import page
from tests.support.service import browse

URL = "https://example.com/pumps"


@pytest.mark.parametrize(
    "name", ["bookmarks", "game", "spam", "stars", "sync", "timeline", "trails"]
)
def test_without_a_feature_nothing_leads_to_it(name, tmp_path, monkeypatch):
    monkeypatch.setattr(features, "PACKAGES", [each for each in features.PACKAGES if each != name])
    with served_app(tmp_path / "home") as app:
        (capture,) = browse(app.backtrail, page(URL, "A quiet heat pump."))
        for path in ("/?q=pump", f"/page/{capture.id}", "/storage", "/past"):
            assert not re.search(f'"/{name}', app.page(path).html)
        forgetting = app.backtrail.get(Forgetting)
        forgetting.forget(forgetting.preview(Selection(url=URL)).token)
        assert app.backtrail.archive.catalog.count_visits() == 0


def test_a_command_imports_no_feature_after_its_own():
    command = [sys.executable, "-X", "importtime", "-m", "backtrail", "search", "--help"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "backtrail.search.interface" in imported
    assert "backtrail.bookmarks" not in imported
