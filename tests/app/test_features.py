"""A feature is one folder: the rest works without it."""

import re

import pytest

from backtrail.app import features, web
from backtrail.app.features import FEATURES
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
    for module in (features, web):
        monkeypatch.setattr(module, "FEATURES", [each for each in FEATURES if each.name != name])
    with served_app(tmp_path / "home") as app:
        (capture,) = browse(app.backtrail, page(URL, "A quiet heat pump."))
        for path in ("/?q=pump", f"/page/{capture.id}", "/storage", "/past"):
            assert not re.search(f'"/{name}', app.page(path).html)
        forgetting = app.backtrail.get(Forgetting)
        forgetting.forget(forgetting.preview(Selection(url=URL)).token)
        assert app.backtrail.archive.catalog.count_visits() == 0
