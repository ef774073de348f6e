import socket
from datetime import UTC, datetime

import pytest

from backtrail.errors import BacktrailError
from backtrail.forget.service import Forgetting
from backtrail.search.service import Searcher
from backtrail.store.selection import Selection
from backtrail.upkeep.service import Upkeep
from tests.support import opensearch
from tests.support.exchanges import page
from tests.support.origin import write_origin_ca
from tests.support.service import (
    browse,
    eventually,
    found_urls,
    make_home,
    opened,
    run,
    run_json,
    traces,
    write_warc,
)

MARKER = "qzxmarkerjv"
SECRET, KEPT, LATER = f"https://a.test/{MARKER}", "https://b.test/", "https://c.test/"
PAGES = [page(SECRET, f"kettle {MARKER}"), page(KEPT, "copper kettle")]


@pytest.fixture
def gate():
    gate = opensearch.Gate()
    yield gate
    gate.stop()


@pytest.fixture
def nowhere():
    """An address at which nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{reserved.getsockname()[1]}"


def behind(gate, home):
    return make_home(
        home.path,
        opensearch=gate.url,
        opensearch_user=gate.USER,
        opensearch_password=gate.PASSWORD,
        opensearch_ca=write_origin_ca(home.path).name,
    )


def forget(backtrail, url):
    backtrail.get(Forgetting).forget(backtrail.get(Forgetting).preview(Selection(url=url)).token)


def rebuild(backtrail):
    backtrail.get(Upkeep).start_over()
    assert backtrail.get(Upkeep).index() == []


def test_commands_work_or_say_why_not_while_the_cluster_is_down(home, nowhere, tmp_path):
    make_home(home.path, opensearch=f"http://librarian:hunter2@{nowhere}")
    down = f"Cannot reach OpenSearch at http://{nowhere}."
    imported = run(home, "import", write_warc(tmp_path / "a.warc.gz", *PAGES), status=1)
    assert f"{down} New pages are kept" in " ".join(imported.err.split())
    [line] = run(home, "search", "kettle", status=1).err.splitlines()
    assert down in line
    forgotten = run(home, "forget", "--url", SECRET, "--yes", status=1)
    assert f"Erased here, but not yet on the cluster. {down}" in " ".join(forgotten.err.split())
    assert traces(home.path, MARKER) == []
    status = run_json(home, "status")
    assert (status["pages"], status["background"]["erasing"]) == (1, 1)
    assert "hunter2" not in imported.err + line + forgotten.err + str(status)


def test_a_changed_setting_is_noticed_and_the_old_index_still_answers(home, nowhere):
    with opened(home) as backtrail:
        browse(backtrail, *PAGES)
    with opened(make_home(home.path, opensearch=f"http://{nowhere}")) as backtrail:
        [note] = backtrail.get(Searcher).search("copper")["notes"]
        assert "Run `backtrail index --rebuild` to move it to OpenSearch" in note
        assert backtrail.get(Upkeep).status().troubles == {"index": note}
        assert found_urls(backtrail, "copper") == [KEPT]
        forget(backtrail, SECRET)
        assert traces(home.path, MARKER) == []


def test_a_cluster_that_was_never_reached_is_left_without_it(home, nowhere):
    with opened(make_home(home.path, opensearch=f"http://{nowhere}")) as backtrail:
        browse(backtrail, *PAGES)
        make_home(home.path)
        rebuild(backtrail)
        assert found_urls(backtrail, "copper") == [KEPT]
    assert opensearch.aliases(home.path) == []


@pytest.mark.opensearch
def test_forgetting_returns_once_the_text_is_off_the_cluster(home, gate):
    with opened(behind(gate, home)) as backtrail:
        browse(backtrail, *PAGES)
        [alias] = opensearch.aliases(home.path)
        assert opensearch.cluster_traces(alias, MARKER)
        preview = backtrail.get(Forgetting).preview(Selection(query=MARKER))
        backtrail.get(Forgetting).forget(preview.token)
        assert opensearch.cluster_traces(alias, MARKER) == traces(home.path, MARKER) == []
        assert found_urls(backtrail, "kettle") == [KEPT]


@pytest.mark.opensearch
def test_an_outage_is_made_good_without_a_restart(home, gate):
    with opened(behind(gate, home)) as backtrail:
        backtrail.pipeline.start()
        browse(backtrail, *PAGES)
        [alias] = opensearch.aliases(home.path)
        gate.is_open = False
        browse(backtrail, page(LATER, "tin kettle"))
        with pytest.raises(BacktrailError, match=rf"^Cannot reach OpenSearch at {gate.url}\.$"):
            found_urls(backtrail, "kettle")
        with pytest.raises(BacktrailError, match="Cannot reach"):
            backtrail.get(Forgetting).preview(Selection(query="tin"))
        with pytest.raises(BacktrailError, match="Erased here, but not yet on the cluster"):
            forget(backtrail, SECRET)
        assert backtrail.archive.catalog.nearest_visit(SECRET, datetime.now(UTC)) is None
        assert traces(home.path, MARKER) == []
        assert opensearch.cluster_traces(alias, MARKER)

        gate.is_open = True
        eventually(lambda: not any(backtrail.get(Upkeep).status().background.values()), seconds=120)
        assert opensearch.cluster_traces(alias, MARKER) == []
        assert sorted(found_urls(backtrail, "kettle")) == [KEPT, LATER]
        eventually(lambda: not backtrail.get(Upkeep).status().troubles)


@pytest.mark.opensearch
def test_a_rebuild_moves_the_index_and_leaves_nothing_behind(home, gate):
    words = home.derived / "search" / "words"
    with opened(home) as backtrail:
        browse(backtrail, *PAGES)
        behind(gate, home)
        rebuild(backtrail)
        assert found_urls(backtrail, MARKER) == [SECRET]
    [alias] = opensearch.aliases(home.path)
    assert [(path.name, path.stat().st_size) for path in words.iterdir()] == [(alias, 0)]
    on_disk = opensearch.index_folder(alias)

    make_home(home.path)
    gate.requests.clear()
    with opened(home) as backtrail:
        browse(backtrail, page(LATER, "tin kettle"))
        with pytest.raises(BacktrailError, match=r"config.toml no longer names.* --rebuild"):
            found_urls(backtrail, "kettle")
    assert gate.requests == []

    gate.is_open = False
    assert "is not deleted yet" in " ".join(run(home, "index", "--rebuild", status=1).err.split())
    gate.is_open = True
    with opened(home) as backtrail:
        assert len(found_urls(backtrail, "kettle")) == 3
        assert backtrail.get(Upkeep).index("words") == []
    eventually(lambda: not on_disk.exists())
    assert opensearch.aliases(home.path) == []


@pytest.mark.opensearch
def test_a_new_address_for_the_same_cluster_needs_no_rebuild(home, gate):
    with opened(behind(gate, home)) as backtrail:
        browse(backtrail, *PAGES)
    gate.is_open = False
    with opened(make_home(home.path, opensearch=opensearch.running()[0])) as backtrail:
        assert found_urls(backtrail, "copper") == [KEPT]
        make_home(home.path)
        rebuild(backtrail)
    assert opensearch.aliases(home.path) == []
