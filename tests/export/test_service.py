import gzip
import json
from urllib.parse import quote

import pytest

from backtrail.capture.importers.interface import ImportInterface
from backtrail.errors import BacktrailError, UsageError
from backtrail.export.service import Exporter
from backtrail.ingest.annotations import Annotation, Highlight
from backtrail.page.quotes import TextQuote
from backtrail.stars.service import Stars
from backtrail.store.selection import Selection
from tests.support.exchanges import exchange, note, page, part
from tests.support.service import browse, make_home, opened, run

URL, BEFORE = "https://news.test/otters", "https://forum.test/private-thread"
PERSONAL = [
    "private-thread",
    "forum.test",
    "around the link",
    '"seconds"',
    "my own note",
    "reader7",
    "member=1",
]
STAR = Annotation(
    ("river life", "2026"), "my own note", (Highlight(TextQuote("hold hands"), "my own note, too"),)
)


@pytest.fixture
def read(backtrail):
    """A page that was reached by a click and a tracking link, read and starred."""
    arrival = {"Referer": BEFORE, "Sec-Fetch-Dest": "document", "Cookie": "member=1"}
    markup = "<img src=https://cdn.test/shared.png><p>&lt;img src=//x.test&gt; ![a](b) [[c]] #d"
    markup += "<script>getCookie('member')</script>"
    before, _, _, visit, *_ = browse(
        backtrail,
        page(BEFORE, "A thread.", markup="<img src=https://cdn.test/shared.png>"),
        part("https://cdn.test/shared.png", "picture bytes", BEFORE, time=1),
        exchange(
            "https://out.test/r?who=reader7",
            status=302,
            headers={"Location": URL},
            request=arrival,
            time=9,
        ),
        page(
            URL,
            "Otters hold hands.",
            title='Otters: a "life"',
            markup=markup,
            request=arrival,
            time=10,
        ),
        part(f"https://news.test/count?from={quote(BEFORE, safe='')}", "gif", URL, time=11),
    )
    browse(
        backtrail,
        note(
            URL, json.dumps({"context": "around the link"}), "click", visit.id, before.id, time=10
        ),
        note(URL, json.dumps({"seconds": 40}), "reading", visit.id, time=50),
    )
    backtrail.get(Stars).star(URL, None, STAR)
    return backtrail


def written(backtrail, path, selection, personal=False):
    backtrail.get(Exporter).export(selection, path, personal)
    return gzip.decompress(path.read_bytes()).decode()


@pytest.mark.parametrize("selection", [Selection(url=URL), Selection(site="news.test")])
def test_a_selection_holds_nothing_else(read, tmp_path, selection):
    text = written(read, tmp_path / "out.warc.gz", selection)
    assert "Otters hold hands." in text and "picture bytes" in text
    assert [each for each in PERSONAL if each in text] == []


def test_the_rest_is_there_when_asked_for_and_in_an_export_of_everything(read, tmp_path):
    for selection, personal in ((Selection(url=URL), True), (Selection(), False)):
        text = written(read, tmp_path / "out.warc.gz", selection, personal)
        assert [each for each in PERSONAL if each not in text] == []


def test_an_export_of_everything_brings_its_stars_along(read, tmp_path):
    read.get(Exporter).export(Selection(), tmp_path / "all.wacz")
    with opened(make_home(tmp_path / "other")) as other:
        other.get(ImportInterface).import_files([tmp_path / "all.wacz"])
        (star,), (original,) = other.get(Stars).stars(), read.get(Stars).stars()
        assert (star.visit_id, star.annotation) == (original.visit_id, original.annotation)


def test_a_page_known_from_a_snapshot_imports_as_one_visit(backtrail, tmp_path):
    browse(backtrail, note(URL, "<p>Otters", "snapshot", type="text/html"))
    backtrail.get(Exporter).export(Selection(url=URL), tmp_path / "out.wacz")
    with opened(make_home(tmp_path / "other")) as other:
        other.get(ImportInterface).import_files([tmp_path / "out.wacz"])
        assert other.archive.catalog.all_visits() == backtrail.archive.catalog.all_visits()


def test_markdown_has_the_address_date_and_highlights_and_text_stays_text(read, tmp_path):
    read.get(Exporter).export_page(URL, None, tmp_path / "out.md")
    assert (tmp_path / "out.md").read_text().split("\n\n") == [
        f'---\ntitle: "Otters: a \\"life\\""\nurl: "{URL}"\nvisited: 2026-03-01T12:00:10Z\n'
        'tags:\n  - "_2026"\n  - "river-life"\n---',
        "## Highlights",
        "> hold hands",
        '# Otters: a "life"',
        "Otters hold hands.",
        r"&lt;img src=//x.test> !\[a\]\(b) \[\[c\]\] \#d" + "\n",
    ]


def test_a_folder_of_stars_is_updated_around_what_its_owner_wrote(read, tmp_path):
    folder, exporter, stars = tmp_path / "vault", read.get(Exporter), read.get(Stars)
    stars.star(BEFORE, None, Annotation())
    assert exporter.export_stars(folder).written == 2
    assert exporter.export_stars(folder).unchanged == 2
    thread, otters = sorted(folder.glob("*.md"))
    otters.write_text(otters.read_text() + "Added in the vault.")
    stars.star(URL, None, Annotation(note="A second thought."))
    stars.unstar(BEFORE)
    report = exporter.export_stars(folder)
    assert (report.written, report.removed, thread.exists()) == (1, 1, False)
    assert "my own note\n\nA second thought." in otters.read_text()
    assert otters.read_text().endswith("Added in the vault.\n")
    otters.write_text("Rewritten.")
    stars.unstar(URL)
    assert (exporter.export_stars(folder).edited, otters.read_text()) == (
        [otters.name],
        "Rewritten.",
    )


def test_the_command_writes_the_visit_that_is_asked_for(home, tmp_path):
    with opened(home) as backtrail:
        browse(backtrail, page(URL, "Earlier otters."), page(URL, "Later otters.", time=9000))
    for name in ("out.md", "out.html", "out.warc"):
        run(home, "export", tmp_path / name, "--url", URL, "--at", "2026-03-01T12:00Z")
        text = (tmp_path / name).read_text()
        assert ("Earlier otters." in text, "Later otters." in text) == (True, False)
    assert "--url" in run(home, "export", tmp_path / "out.html", status=2).err


@pytest.mark.parametrize(
    ("name", "error", "message"),
    [
        ("out.zip", UsageError, "End it in"),
        ("home/warc/out.warc.gz", UsageError, "archive's own files"),
        ("missing/out.wacz", BacktrailError, "Cannot write"),
        ("earlier.wacz", BacktrailError, "Nothing in the archive matches"),
    ],
)
def test_a_failed_export_changes_nothing(backtrail, tmp_path, name, error, message):
    (tmp_path / "earlier.wacz").write_text("earlier")
    with pytest.raises(error, match=message):
        backtrail.get(Exporter).export(Selection(), tmp_path / name)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["earlier.wacz", "home"]
    assert (tmp_path / "earlier.wacz").read_text() == "earlier"
