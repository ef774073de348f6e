from datetime import UTC, datetime, timedelta

import pytest

from backtrail.capture.extension.late_captures import LateCaptures
from backtrail.capture.extension.messages import Snapshot
from backtrail.store.eraser import ForgetRequest
from backtrail.store.selection import Selection
from tests.support.service import traces

URL = "https://birds.example:8443/list"


@pytest.mark.parametrize(
    ("selection", "is_withheld"),
    [
        (Selection(query="ZEBRAFINCH cafe"), True),
        (Selection(query='"zebrafinch sings" site:birds.example'), True),
        (Selection(query="東京"), True),
        (Selection(site="birds.example", port=8443), True),
        (Selection(query="zebrafinch owl"), False),
        (Selection(query='"sings zebrafinch"'), False),
        (Selection(query="zebrafinch -sings"), False),
        (Selection(query="zebrafinch site:other.example"), False),
        (Selection(query="zebrafinch", site="other.example"), False),
        (Selection(query="site:birds.example"), False),
        (Selection(site="birds.example", port=443), False),
    ],
)
def test_only_a_waiting_page_that_matches_is_withheld(backtrail, selection, is_withheld):
    then = datetime.now(UTC) - timedelta(hours=1)
    html = "<title>Café</title><p>A <b>zebra</b>finch sings in 東京都</p><script>owl</script>"
    waiting = Snapshot(kind="snapshot", view={"url": URL, "time": then}, time=then, html=html)
    late_captures = backtrail.get(LateCaptures)
    backtrail.eraser.erase(ForgetRequest(selections=[selection]))
    assert late_captures.is_forgotten([URL], then, waiting) == is_withheld
    assert traces(backtrail.home.path, "zebrafinch", "birds.example") == []
