"""Exports in HTML and XML: any browser's bookmarks, Pocket, Instapaper and Pinboard."""

import re
from collections.abc import Iterator
from dataclasses import replace
from html import unescape

from backtrail.capture.importers.exports.documents import PINBOARD
from backtrail.capture.importers.exports.records import Entry, Record, Tool, read_entries
from backtrail.capture.importers.files import File
from backtrail.capture.importers.items import Items
from backtrail.page.text import decode_text
from backtrail.store.problem import Problem

INSTAPAPER_FOLDERS = ("Unread", "Archive", "Starred")
_BOOKMARKS = Tool(
    "a browser",
    r"(\s|<!--.*?-->)*+<!doctype\s+netscape-bookmark-file"
    r"|(?!.*<body).{0,2000}?<dl>\s*(<p>\s*)?<dt>\s*<(a|h3)\s[^<>]*add_date=",
    url="href",
    time="add_date",
    # What exporters call the folders that no user made, where they do not mark them.
    default_folders=(
        *("Bookmarks", "Bookmarks bar", "Bookmarks Bar", "Bookmarks Menu", "Bookmarks Toolbar"),
        *("Other bookmarks", "Other Bookmarks", "Mobile bookmarks", "Mobile Bookmarks"),
        *("Favorites", "Favourites", "Unsorted"),
    ),
    are_bookmarks=True,
)


def _instapaper(record: Record, _: File) -> None:
    record["favorite"] = record["heading"] == "Starred"
    record["highlights"] = {"quote": record.get("after", "").removeprefix(":")}


# Here a signature is a pattern for the start of the file.
_TOOLS = (
    _BOOKMARKS,
    Tool("Pocket", r".{0,2000}?<title>\s*pocket export\s*</title>", url="href", time="time_added"),
    Tool(
        "Instapaper",
        r".{0,2000}?<title>\s*instapaper: export\s*</title>",
        url="href",
        folders="heading",
        default_folders=INSTAPAPER_FOLDERS,
        prepare=_instapaper,
    ),
    replace(PINBOARD, signature=r"\s*(<\?xml[^>]*>\s*)?<posts\b[^>]*>\s*<post\s", tags="tag"),
)

# These files leave their elements unclosed, and nest too deeply for an HTML parser's limits.
_TAG = re.compile(r"""<(/?a|post|h1|h3|dd|/?dl)\b((?:[^<>"]++|"[^"]*+")*+)(>?)([^<]*)""", re.I)
_ATTRIBUTE = re.compile(r"""(?<![\w-])([\w-]++)\s*+=\s*+("[^"]*+"|'[^']*+'|\S++)""")
_ENTITY = re.compile(r"&#?\w+;")
_BUILT_IN = {"personal_toolbar_folder", "unfiled_bookmarks_folder"}
_MAX_FOLDERS = 32


def find_markup_tool(start: str) -> Tool | None:
    """The tool that wrote a file, by its start."""
    flags = re.IGNORECASE | re.DOTALL
    return next((tool for tool in _TOOLS if re.match(tool.signature, start[:8192], flags)), None)


def read_markup(file: File, data: bytes, tool: Tool) -> Items:
    markup = decode_text(data, "text/html")
    links = (Entry(f"Link {number}", each) for number, each in enumerate(_links(markup, file), 1))
    yield from read_entries(links, tool, file)
    if re.search(r"<[^<>]*$|<a\s[^<]*$", markup[-(2**16) :].rpartition("</")[2], re.IGNORECASE):
        yield Problem(file.label, "It is cut off; the links before that were kept.")


def _links(markup: str, file: File) -> Iterator[Record]:
    folders: list[str] = []
    link: Record = {}  # held back for the note that may follow it
    heading = folder = ""
    for found in _TAG.finditer(markup):
        tag, words = found[1].lower(), unescape(found[4]).strip()
        fields = {name.lower(): _value(value) for name, value in _ATTRIBUTE.findall(found[2])}
        if tag in ("dd", "/a"):
            link["note" if tag == "dd" else "after"] = words
            continue
        if "href" in link:
            file.share = found.start() / len(markup)
            yield link
        link = {}
        if tag in ("a", "post") and found[3]:
            link = fields | {"title": words, "folders": folders[:_MAX_FOLDERS], "heading": heading}
        elif tag == "h1":
            heading = words
        elif tag == "h3":
            folder = "" if _BUILT_IN & fields.keys() else words
        elif tag == "dl":
            folders.append(folder)
            folder = ""
        elif tag == "/dl":
            del folders[-1:]
    if "href" in link:
        yield link


def _value(written: str) -> str:
    """Unquote an attribute and decode its entities.

    Only whole ones are decoded, since some exporters leave `?a=1&copy=2` unescaped.
    """
    inner = written[1:-1] if written[0] in "\"'" else written
    return _ENTITY.sub(lambda entity: unescape(entity[0]), inner)
