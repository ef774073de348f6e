import pytest

from backtrail.ingest.documents import shown_document
from backtrail.replay.library import Library
from tests.support.exchanges import exchange, note
from tests.support.service import browse

ARTICLE = "<p>" + "Rivers carry stones to the sea. " * 30 + "</p>"


def visit_to(backtrail, response):
    [capture] = browse(backtrail, response)
    return backtrail.archive.catalog.visit(capture.id)


@pytest.mark.parametrize(
    ("sent", "snapshot", "is_snapshot_shown"),
    [
        ("<div id=app>Loading…</div>", ARTICLE, True),
        (f"{ARTICLE}<p>Loading the weather…", f"{ARTICLE}<p>12°", True),
        (ARTICLE, ARTICLE, False),
        (ARTICLE, "<p>Subscribe to read on.", False),
        (ARTICLE, "<div>" * 9000 + "Too deep", False),
    ],
    ids=["drawn whole", "one part drawn", "nothing drawn", "paywall", "unreadable snapshot"],
)
def test_a_snapshot_is_shown_if_it_adds_text(backtrail, sent, snapshot, is_snapshot_shown):
    visit = visit_to(backtrail, exchange("https://a.test/", sent))
    backtrail.intake.admit(note(visit.url, snapshot, "snapshot", visit.id, type="text/html"))
    document = shown_document(backtrail.archive, visit)
    assert document.page.html == (snapshot if is_snapshot_shown else sent)
    assert (document.id != visit.id) == is_snapshot_shown


def test_markdown_has_the_markup_that_scripts_drew(backtrail):
    visit = visit_to(backtrail, exchange("https://a.test/", "<div id=app></div>"))
    drawn = f"<h1>Rivers</h1>{ARTICLE}<p>See <a href=/sea>the sea</a>.{ARTICLE}"
    backtrail.intake.admit(note(visit.url, drawn, "snapshot", visit.id, type="text/html"))
    assert "[the sea](https://a.test/sea)" in backtrail.get(Library).markdown(visit)
