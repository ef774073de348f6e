import csv
import io
import json
import os
from html import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backtrail.capture.importers.bookmarks import read_bookmarks, read_pocket
from backtrail.capture.importers.history import is_undated
from tests.support.exchanges import NOON
from tests.support.warcs import read, zipped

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
    assert problem.message.startswith("Line 3: time_added is '1.6E+09', not seconds since 1970.")


@given(st.text(st.characters(categories=["L", "N", "P", "Sm", "Zs"]) | st.just("\n"), max_size=30))
def test_any_title_survives(title):
    title = title.replace("/", "").replace("?", "")
    expected = [(URL, " ".join(title.split()), TIME)]
    html = f'<meta charset=utf-8><A HREF="{URL}" ADD_DATE="{TIME}">{escape(title)}</A>'
    assert links(read_bookmarks(html.encode(), NOON)) == expected
    table = io.StringIO()
    csv.writer(table).writerows([("title", "url", "time_added"), (title, URL, TIME)])
    assert links(read_pocket(table.getvalue().encode(), "", NOON)) == expected
