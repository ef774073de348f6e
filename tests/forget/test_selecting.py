from backtrail.capture.fetcher.service import Fetching
from backtrail.forget.service import Forgetting
from backtrail.store.exchange import Source
from backtrail.store.selection import Selection
from tests.support.exchanges import at, note
from tests.support.fetching import fetching_home, redirect
from tests.support.origin import Origin
from tests.support.service import browse, found_urls, traces


def test_a_fetched_copy_goes_with_the_last_line_of_history_that_it_stands_for(tmp_path):
    site = {
        "/zqxonce": "<p>The zqxwalrus sleeps.",
        "/zqxmoved": redirect("/zqxnew"),
        "/zqxnew": "<p>The zqxnarwhal dives.",
        "/twice": "<p>The otter swims.",
    }
    with Origin(site) as origin, fetching_home(tmp_path) as backtrail:
        lines = [("/zqxonce", 0), ("/zqxmoved", 10), ("/twice", 20), ("/twice", 9000)]
        browse(
            backtrail,
            *(
                note(origin.url(path), '{"title": ""}', "history", time=time, source=Source.HISTORY)
                for path, time in lines
            ),
        )
        assert len(backtrail.get(Fetching).fetch_history().fetched) == 3

        forgetting = backtrail.get(Forgetting)
        forgetting.forget(forgetting.preview(Selection(until=at(60))).token)
        assert found_urls(backtrail, "otter") == [origin.url("/twice")]
        markers = "zqxonce", "zqxmoved", "zqxwalrus", "zqxnarwhal"
        assert traces(backtrail.home.path, *markers) == []
