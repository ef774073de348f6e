"""Each tool's export, with the fields that its own source or documentation gives."""

import csv
import io
import json
import tracemalloc
from datetime import UTC, datetime

import lz4.block
import pytest
from hypothesis import given
from hypothesis import strategies as st

from backtrail.capture.importers import json_stream
from backtrail.capture.importers.dates import parse_time
from backtrail.capture.importers.reading import read_exchanges
from backtrail.errors import BacktrailError
from backtrail.store.streams import Stream, UnpackBudget
from tests.support.warcs import KEY, names, read, read_items, write_files, zipped

URL, TITLE = "https://a.example/otters", "Sea otters, café"
TIME = datetime(2021, 6, 7, 8, 9, 10, tzinfo=UTC)
SECONDS, ISO = int(TIME.timestamp()), "2021-06-07T08:09:10.000Z"
MICROS, CHROME = SECONDS * 10**6, (SECONDS + 11_644_473_600) * 10**6
ARTICLE = "They hold hands."


def table(header, *cells, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([header.split(","), cells])
    return text.getvalue()


def firefox():
    link = {"title": TITLE, "dateAdded": MICROS, "type": "text/x-moz-place", "uri": URL}
    folder = {"title": "Zoo", "children": [link | {"tags": "sea,fur"}, {"type": "separator"}]}
    menu = {"title": "menu", "root": "bookmarksMenuFolder", "children": [folder]}
    return json.dumps({"guid": "root________", "root": "placesRoot", "children": [menu]})


CHROME_LINK = {"date_added": str(CHROME), "name": TITLE, "type": "url", "url": URL}
LINKWARDEN_LINK = {"id": 5, "name": TITLE, "url": URL, "description": "Mine", "createdAt": ISO}
# By tool: its files, the star as (tags, note, highlights), and whether it has the article.
EXPORTS = {
    "Pocket": (
        {
            "part_000000.csv": table("title,url,time_added,tags", TITLE, URL, SECONDS, "sea|a b"),
            "annotations/part_000000.json": [
                {"url": URL, "title": TITLE, "highlights": [{"quote": "hold", "created_at": 1}]}
            ],
        },
        (["sea", "a b"], "", [("hold", "")]),
        False,
    ),
    "Instapaper": (
        table(
            "URL,Title,Selection,Folder,Timestamp,Tags",
            *(URL, TITLE, "hold", "Zoo", SECONDS, json.dumps(["sea", "🦦"])),
        ),
        (["Zoo", "sea", "🦦"], "", [("hold", "")]),
        False,
    ),
    "Instapaper, starred": (
        table("URL,Title,Selection,Folder,Timestamp", URL, TITLE, "", "Starred", SECONDS),
        ([], "", []),
        False,
    ),
    "Instapaper, unread": (
        table("URL,Title,Selection,Folder,Timestamp,Tags", URL, TITLE, "", "Unread", SECONDS, "[]"),
        None,
        False,
    ),
    "Raindrop": (
        table(
            "id,title,note,excerpt,url,folder,tags,created,cover,highlights,favorite",
            *(1, TITLE, "Mine", "Its\nown", URL, "Zoo / Sea", "fur, wet", ISO, f"{URL}.jpg"),
            *("Highlight:hold\nNote:Why?\n\nHighlight:hands", "false"),
        ),
        (["Zoo", "Sea", "fur", "wet"], "Mine", [("hold", "Why?"), ("hands", "")]),
        False,
    ),
    "Readwise Reader": (
        table(
            "Title,URL,ID,Document tags,Saved date,Reading progress,Location,Seen",
            *(
                TITLE,
                URL,
                "01h",
                repr(["sea", "it's"]),
                "2021-06-07 08:09:10+00:00",
                0,
                "new",
                True,
            ),
        ),
        (["sea", "it's"], "", []),
        False,
    ),
    "Pinboard": (
        [{"href": URL, "description": TITLE, "extended": "Mine", "time": ISO, "tags": "sea fur"}],
        (["sea", "fur"], "Mine", []),
        False,
    ),
    "Pinboard's XML": (
        f'''<?xml version="1.0" encoding="UTF-8"?><posts user="me"><post href="{URL}" time="{ISO}"
            description="{TITLE}" extended="Mine" tag="sea fur" /></posts>''',
        (["sea", "fur"], "Mine", []),
        False,
    ),
    "Karakeep": (
        {
            "export.json": {
                "bookmarks": [
                    {"createdAt": SECONDS, "title": TITLE, "tags": ["sea"], "lists": ["x1"]}
                    | {"content": {"type": "link", "url": URL}, "note": "Mine", "archived": False}
                ],
                "lists": [{"id": "x1", "name": "Zoo"}],
            }
        },
        (["Zoo", "sea"], "Mine", []),
        False,
    ),
    "Linkwarden": (
        {
            "backup.json": {
                "name": "Me",
                "collections": [
                    {"id": 1, "name": "Zoo", "parentId": None, "links": []},
                    {"id": 2, "name": "Sea", "parentId": 1}
                    | {
                        "links": [
                            LINKWARDEN_LINK | {"tags": [{"name": "fur"}], "textContent": ARTICLE}
                        ]
                    },
                ],
                "pinnedLinks": [LINKWARDEN_LINK],
            }
        },
        (["Zoo", "Sea", "fur"], "Mine", []),
        True,
    ),
    "wallabag": (
        [
            {"is_archived": 0, "is_starred": 1, "tags": ["sea"], "title": TITLE, "url": URL}
            | {"content": f"<p>{ARTICLE}</p>", "created_at": "2021-06-07T10:09:10+0200"}
            | {"annotations": [{"text": "Why?", "quote": "hold"}]}
        ],
        (["sea"], "", [("hold", "Why?")]),
        True,
    ),
    "wallabag's CSV": (
        table(
            "Title,URL,Content,Tags,MIME Type,Language,Creation date",
            *(TITLE, URL, f"<p>{ARTICLE}" * 10**4, "sea, fur", "text/html", "en"),
            TIME.astimezone().strftime("%d/%m/%Y %H:%M:%S"),
            delimiter=";",
        ),
        (["sea", "fur"], "", []),
        True,
    ),
    "Omnivore": (
        {
            "content/otters-1.html": f"<div><p>{ARTICLE}</div>",
            "highlights/otters-1.md": "Mine\n\n\n\n> hold \n\n#fur #a b\n\nWhy?\n\n> hands ",
            "metadata_0_to_1.json": [
                {"slug": "otters-1", "title": TITLE, "url": URL, "labels": ["sea"], "savedAt": ISO}
            ],
        },
        (["sea", "fur", "a b"], "Mine", [("hold", "Why?"), ("hands", "")]),
        True,
    ),
    "Takeout": (
        {
            "Takeout/Chrome/Verlauf.json": {
                "Browser History": [{"title": TITLE, "url": URL, "time_usec": MICROS}]
            }
        },
        None,
        False,
    ),
    "My Activity": (
        [
            {"header": "Chrome", "title": f"Visited {TITLE}", "time": ISO, "products": ["Chrome"]}
            | {"titleUrl": f"https://www.google.com/url?q={URL}&usg=x"}
        ],
        None,
        False,
    ),
    "Safari": (
        {
            "History.json": {
                "metadata": {"browser_name": "Safari", "data_type": "history"},
                "history": [{"url": URL, "title": TITLE, "time_usec": MICROS, "visits_count": 1}],
            }
        },
        None,
        False,
    ),
    "Chrome": (
        {
            "Bookmarks": {
                "checksum": "0",
                "roots": {
                    "other": {
                        "name": "Other",
                        "children": [{"name": "Zoo", "children": [CHROME_LINK]}],
                    },
                    "sync_transaction_version": "1",
                },
            }
        },
        (["Zoo"], "", []),
        False,
    ),
    "Firefox": (firefox(), (["Zoo", "sea", "fur"], "", []), False),
    "Firefox's backup": (
        {"bookmarks-2021.jsonlz4": b"mozLz40\0" + lz4.block.compress(firefox().encode())},
        (["Zoo", "sea", "fur"], "", []),
        False,
    ),
}


@pytest.mark.parametrize("form", ["named", "folder", "zip"])
@pytest.mark.parametrize("tool", EXPORTS)
def test_an_export_keeps_all_that_it_carries(tmp_path, tool, form):
    files, star, has_article = EXPORTS[tool]
    files = files if isinstance(files, dict) else {"export": files}
    files = {n: c if isinstance(c, str | bytes) else json.dumps(c) for n, c in files.items()}
    write_files(tmp_path, {"export.zip": zipped(files)} if form == "zip" else files)
    items = read_items(*([tmp_path] if form == "folder" else sorted(tmp_path.iterdir())))

    assert items["Problem"] == items["Skipped"] == []
    (visit,) = items["Exchange"]
    assert (visit.url, visit.time, visit.event is None) == (URL, TIME, has_article)
    assert TITLE in visit.body.decode()
    assert (ARTICLE in visit.body.decode()) == has_article
    added = [each.annotation for each in items["Starred"]]
    tags = [tag for each in added for tag in each.tags]
    quotes = [(h.selector.exact, h.comment) for each in added for h in each.highlights]
    assert ((tags, added[0].note, quotes) if added else None) == star


def test_what_is_no_visit_is_counted(tmp_path):
    visit = {"url": URL, "time_usec": MICROS}
    rows = [
        visit | {"destination_url": f"{URL}/"},
        visit | {"latest_visit_was_load_failure": True},
        visit | {"url": "about:blank"},
        visit | {"time_usec": "soon"},
        "no object",
        visit,
    ]
    items = read_items(write_files(tmp_path, {"History.json": json.dumps({"history": rows})}))
    reasons = [each.reason for each in items["Skipped"]]
    assert reasons == ["a redirect", "a failed load", "not a page on the web"]
    assert [each.message[:7] for each in items["Problem"]] == ["Entry 4", "Entry 5"]
    assert len(items["Exchange"]) == 1


def test_a_note_without_an_address_is_a_page_and_stays_text(tmp_path):
    note = {"createdAt": SECONDS, "content": {"type": "text", "text": "<script>\ud83d"}}
    (page,), _ = read(tmp_path / "export", json.dumps({"bookmarks": [note]}).encode())
    assert page.url.startswith("https://saved.invalid/")
    assert b"<p>&lt;script&gt;?</p>" in page.body


def takeout(visits):
    rows = [{"title": "x" * 200, "url": f"{URL}/{n}", "time_usec": MICROS} for n in range(visits)]
    return json.dumps({"Browser History": rows}).encode()


def test_a_cut_off_export_gives_its_whole_entries(tmp_path):
    exchanges, (problem,) = read(tmp_path / "History.json", takeout(3)[:-20])
    assert names(exchanges) == ["0", "1"]
    assert problem.message.startswith("Entry 3 is cut off")


def test_a_history_in_json_is_not_held_in_memory(tmp_path):
    (tmp_path / "History.json").write_bytes(takeout(20_000))
    reading = read_exchanges(tmp_path / "History.json", KEY)
    tracemalloc.start()
    next(reading)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (tmp_path / "History.json").stat().st_size / 2


@given(
    st.lists(st.dictionaries(st.text(max_size=3), st.text(max_size=9) | st.integers(), max_size=3)),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.integers(1, 9),
)
def test_a_stream_gives_what_a_parser_gives(records, encoding, step):
    data = json.dumps({"all": records}, ensure_ascii=False, indent=1).encode(encoding)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_stream, "_READ_BYTES", step)
        assert (
            list(json_stream.elements(Stream(io.BytesIO(data), UnpackBudget(0)), "all")) == records
        )
        with pytest.raises(BacktrailError):
            list(json_stream.elements(Stream(io.BytesIO(data[:-9]), UnpackBudget(0)), "all"))


@given(st.integers(700_000_000, 1_700_000_000))
def test_a_time_in_any_epoch_or_unit(seconds):
    time, since_1601 = datetime.fromtimestamp(seconds, UTC), seconds + 11_644_473_600
    numbers = [seconds * 10**power for power in (0, 3, 6, 9)]
    written = [*numbers, since_1601 * 10**6, since_1601 * 10**7, f"{seconds:,}.0", time.isoformat()]
    written.append(time.strftime("%a %b %d %Y %H:%M:%S GMT+0000 (UTC)"))
    assert {parse_time(str(each)) for each in written} == {time}


@pytest.mark.parametrize("text", ["03/05/2024", "45356", "0", "9999-12-31", "1" * 30, ""])
def test_what_is_no_certain_time(text):
    assert parse_time(text) is None


def test_exports_that_were_joined_into_one_file(tmp_path):
    content = json.dumps(EXPORTS["Pinboard"][0]) * 2
    exchanges, problems = read(tmp_path / "both.json", content.encode())
    assert (names(exchanges), problems) == (["otters"] * 2, [])


@pytest.mark.parametrize(
    ("header", "more", "tags", "note"),
    [
        ("Title,Note,URL", "", (), "Mine"),
        ("Title,Note,URL,Comment", ",Go early", (), "Mine\n\nGo early"),
        ("By the sea\n\ntitle,note,item_content_url,tags,comment", ",zoo,", ("zoo",), "Mine"),
        ("Titel,Notiz,URL,Tags,Kommentar\n,,,,", ",zoo,", ("zoo",), "Mine"),
    ],
)
def test_googles_saved_lists_in_any_language(tmp_path, header, more, tags, note):
    url = "https://www.google.com/maps/place/Zoo"
    items = read_items(write_files(tmp_path, {"Trip.csv": f"{header}\nZoo,Mine,{url}{more}\n"}))
    (visit,), (star,) = items["Exchange"], items["Starred"]
    assert (visit.url, json.loads(visit.body)["title"]) == (url, "Zoo")
    assert (star.annotation.tags, star.annotation.note) == (tags, note)


def test_instapapers_html_gives_folders_and_selections(tmp_path):
    links = f'<h1>Unread</h1><ol><li><a href="{URL}/1">One</a></ol>'
    links += f'<h1>Zoo</h1><ol>\n\n<li><a href="{URL}/2">Two</a>: hold hands\n\n</ol>'
    page = f"<!DOCTYPE html><html><head><title>Instapaper: Export</title></head><body>{links}"
    items = read_items(write_files(tmp_path, {"export.html": page}))
    (star,) = items["Starred"]
    assert (len(items["Exchange"]), star.url, star.annotation.tags) == (2, f"{URL}/2", ("Zoo",))
    assert [each.selector.exact for each in star.annotation.highlights] == ["hold hands"]


def test_a_chrome_profile_gives_the_bookmarks_of_its_account_too(tmp_path):
    link = {"date_added": "13267526950000000", "name": TITLE, "type": "url", "url": URL}
    bookmarks = json.dumps({"roots": {"bookmark_bar": {"children": [link]}}})
    files = {"Preferences": "{}", "History": "", "AccountBookmarks": bookmarks}
    assert [star.url for star in read_items(write_files(tmp_path, files))["Starred"]] == [URL]
