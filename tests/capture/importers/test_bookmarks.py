import csv
import io
import json
import os
from html import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backtrail.capture.importers.history import is_undated
from tests.support.warcs import names, read, read_items, write_files, zipped

URL, TITLE, TIME = "https://a.example/?a=1&copy=2", "Café, R&D", 1_600_000_000
NETSCAPE = f"""<!DOCTYPE NETSCAPE-Bookmark-file-1>
<TITLE>Bookmarks</TITLE><DL><p>
<DT><A HREF="place:sort=14" ADD_DATE="1">Recent</A>
<DT><A HREF="javascript:if(a<b&&c>d)go()">Bookmarklet</A>
<DT><H3>Folder</H3><DL><p>
<DT><A HREF="{URL}" ADD_DATE="{TIME}" ICON="data:image/png;base64,AA==">Café, R&amp;D</A>
"""
POCKET_HTML = f"""<!DOCTYPE html><html><head><title>Pocket Export</title></head><body><ul>
<li><a href="{escape(URL)}" time_added="{TIME}" tags="">Café, R&amp;D</a></li>"""
POCKET_CSV = f'title,url,time_added,tags,status\n"{TITLE}",{URL},{TIME},,unread\n'


def links(exchanges):
    return [(e.url, json.loads(e.body)["title"], e.time.timestamp()) for e in exchanges]


@pytest.mark.parametrize(
    "content",
    [
        NETSCAPE.encode(),
        NETSCAPE.replace("\n", "\r\n").encode("utf-8-sig"),
        NETSCAPE.encode("utf-16"),
        NETSCAPE.replace(str(TIME), f"{TIME}000").encode(),
        NETSCAPE.replace(str(TIME), f"{TIME}000000").encode(),
        POCKET_HTML.encode(),
        POCKET_CSV.encode(),
        POCKET_CSV.encode("cp1252"),
        zipped({"part_000000.csv": POCKET_CSV, "annotations/part_000000.json": "[]"}),
        f'My list\r\n\r\nURL;Time Added;Title\r\n;;\r\n{URL} ;"1,600,000,000";{TITLE}'.encode(),
        POCKET_CSV.replace(str(TIME), "2020-09-13T12:26:40Z").encode(),
    ],
    ids=range(11),
)
def test_each_way_of_saving_gives_the_same(tmp_path, content):
    exchanges, problems = read(tmp_path / "export", content)
    assert (links(exchanges), problems) == ([(URL, TITLE, TIME)], [])


def test_an_undated_link_takes_the_files_time_and_says_so(tmp_path):
    path = tmp_path / "Safari Bookmarks.html"
    path.write_text(NETSCAPE.replace(f'ADD_DATE="{TIME}"', ""), encoding="utf-8")
    os.utime(path, (0, TIME + 5))
    (visit,), _ = read(path)
    assert (visit.time.timestamp(), is_undated(visit)) == (TIME + 5, True)


def test_a_time_that_a_spreadsheet_rounded_is_named(tmp_path):
    content = POCKET_CSV + "B,https://b.example/,1.6E+09,,unread\n"
    exchanges, (problem,) = read(tmp_path / "pocket.csv", content.encode())
    assert links(exchanges) == [(URL, TITLE, TIME)]
    assert problem.message.startswith("Line 3: its time is '1.6E+09', not seconds since 1970")


@given(st.text(st.characters(categories=["L", "N", "P", "Sm", "Zs"]) | st.just("\n"), max_size=30))
def test_any_title_survives(tmp_path_factory, title):
    path = tmp_path_factory.getbasetemp() / "export"
    title = title.replace("/", "").replace("?", "")
    expected = [(URL, " ".join(title.split()), TIME)]
    html = f'<meta charset=utf-8><DL><DT><A HREF="{URL}" ADD_DATE="{TIME}">{escape(title)}</A>'
    assert links(read(path, html.encode())[0]) == expected
    table = io.StringIO()
    csv.writer(table).writerows([("title", "url", "time_added"), (title, URL, TIME)])
    assert links(read(path, table.getvalue().encode())[0]) == expected


ROWS = [f"Row {n},https://a.example/{n},{TIME},,unread" for n in range(4)]


@pytest.mark.parametrize("broken", range(4))
@pytest.mark.parametrize("cell", ["Row", "unread"])
@pytest.mark.parametrize("quoting", [False, True])
def test_an_open_quote_costs_only_its_row(tmp_path, broken, cell, quoting):
    quoted = [f'"{row[:5]}"{row[5:]}' if quoting else row for row in ROWS]
    quoted[broken] = ROWS[broken].replace(cell, f'"{cell}')
    content = "\n".join(["title,url,time_added,tags,status", *quoted])
    exchanges, (problem,) = read(tmp_path / "pocket.csv", content.encode())
    assert names(exchanges) == [str(n) for n in range(4) if n != broken]
    assert problem.message.startswith(f"Line {broken + 2}: a quote is not closed")


def test_folders_tags_and_notes_of_bookmarks(tmp_path):
    content = """<!DOCTYPE NETSCAPE-Bookmark-file-1><H1>Bookmarks</H1><DL><p>
        <DT><H3 PERSONAL_TOOLBAR_FOLDER="true">Lesezeichenleiste</H3><DL><p>
          <DT><H3>Garden &amp; yard</H3><DD>About the folder<DL><p>
            <DT><H3>Soil</H3><DL><p>
              <DT><A HREF="https://a.example/1" TAGS="damp,to do">One</A><DD>Turn it &lt;weekly&gt;
            </DL><p>
            <DT><A HREF="https://a.example/2">Two</A>
          </DL><p>
          <DT><A HREF="https://a.example/3">Three</A><DT><A HREF="place:sort=8">Recent</A>
        </DL><p></DL>"""
    items = read_items(write_files(tmp_path, {"bookmarks.html": content}))
    assert [(each.annotation.tags, each.annotation.note) for each in items["Starred"]] == [
        (("Garden & yard", "Soil", "damp", "to do"), "Turn it <weekly>"),
        (("Garden & yard",), ""),
        ((), ""),
    ]
    assert [each.reason for each in items["Skipped"]] == ["not a page on the web"]


def test_cut_off_bookmarks_say_so(tmp_path):
    exchanges, (problem,) = read(tmp_path / "cut", f'{NETSCAPE}<DT><A HREF="https://b.ex'.encode())
    assert links(exchanges) == [(URL, TITLE, TIME)]
    assert "cut off" in problem.message
