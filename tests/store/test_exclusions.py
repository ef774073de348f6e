import re

from backtrail.forget.service import Forgetting
from backtrail.ingest.intake import FORGOTTEN
from backtrail.page import urls
from backtrail.store.selection import Selection
from tests.support.exchanges import page
from tests.support.service import browse


def test_tombstones_outlive_a_longer_list_of_tracking_parameters(backtrail, monkeypatch):
    def forget(exchange):
        browse(backtrail, exchange)
        forgetting = backtrail.get(Forgetting)
        forgetting.forget(forgetting.preview(Selection(url=exchange.url)).token)

    def track(*names):
        monkeypatch.setattr(urls, "_TRACKING_PARAMETER", re.compile("|".join(names)))

    first, second = (page(f"https://example.com/{n}?via=mail&from=ad", "Pumps") for n in (1, 2))
    forget(first)
    track("via=")
    forget(second)
    track("via=", "from=")
    assert [backtrail.intake.admit(each).dropped for each in (first, second)] == [FORGOTTEN] * 2
