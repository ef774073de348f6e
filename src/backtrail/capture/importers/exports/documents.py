"""Exports in JSON."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qs

from backtrail.capture.importers.exports.records import (
    Entry,
    Record,
    Tool,
    is_set,
    read_entries,
    text,
    texts,
    values,
)
from backtrail.capture.importers.files import File
from backtrail.capture.importers.items import Items
from backtrail.capture.importers.json_stream import elements
from backtrail.store.streams import Stream

_KEY = re.compile(r'"([\w -]{1,40})"\s*:')
_GOOGLE_REDIRECT = re.compile(r"https://www\.google\.[a-z.]+/url\?(.*)")


def _wallabag(record: Record, _: File) -> None:
    if text(record, "content").startswith("wallabag can't retrieve contents"):
        del record["content"]


def _takeout(record: Record, _: File) -> str | None:
    return "a frame" if text(record, "page_transition").endswith("SUBFRAME") else None


def _activity(record: Record, _: File) -> None:
    record["title"] = text(record, "title").removeprefix("Visited ")
    if redirect := _GOOGLE_REDIRECT.fullmatch(text(record, "titleUrl")):
        record["titleUrl"] = parse_qs(redirect[1]).get("q", [redirect[0]])[0]


def _safari(record: Record, _: File) -> str | None:
    if record.get("destination_url"):
        return "a redirect"
    return "a failed load" if is_set(record, "latest_visit_was_load_failure") else None


def _omnivore(record: Record, file: File) -> None:
    """Add the record's article and highlights, which are in files beside the JSON."""
    slug = text(record, "slug")
    if article := file.folder.find(f"content/{slug}.html"):
        record["content"] = article.take().decode(errors="replace")
    marks = file.folder.find(f"highlights/{slug}.md")
    markdown = marks.take().decode(errors="replace") if marks else ""
    highlights: list[Record] = []
    for paragraph in filter(None, map(str.strip, re.split(r"\r?\n\r?\n", markdown))):
        if paragraph.startswith(">"):
            highlights.append({"quote": re.sub(r"(?m)^> ?", "", paragraph), "text": []})
        elif highlights and re.match(r"#\w", paragraph):
            record["labels"] = [*values(record, "labels"), *paragraph[1:].split(" #")]
        elif highlights:
            highlights[-1]["text"].append(paragraph)
        else:
            record["note"] = [*values(record, "note"), paragraph]
    record["highlights"] = highlights


def _karakeep(document: object) -> Iterator[object]:
    lists = {text(each, "id"): text(each, "name") for each in values(document, "lists")}
    for record in values(document, "bookmarks"):
        yield _with(record, folders=[lists.get(each) for each in texts(record, "lists")])


def _linkwarden(document: object) -> Iterator[object]:
    pinned = set(texts(document, "pinnedLinks.id"))
    by_id = {text(each, "id"): each for each in values(document, "collections")}
    for collection in values(document, "collections"):
        folders, parent = [text(collection, "name")], text(collection, "parentId")
        while parent and parent in by_id and len(folders) < 32:
            folders.append(text(by_id[parent], "name"))
            parent = text(by_id[parent], "parentId")
        for record in values(collection, "links"):
            yield _with(record, folders=folders[::-1], favorite=text(record, "id") in pinned)


def _chrome(document: object) -> Iterator[object]:
    named = [each for each in values(document, "roots") if isinstance(each, dict)]
    roots = [root for each in named for root in each.values()]
    return _leaves([node for root in roots for node in values(root, "children")], "name", "url")


def _firefox(document: object) -> Iterator[object]:
    return _leaves(values(document, "children"), "title", "uri")


def _leaves(nodes: list[Any], name: str, url: str) -> Iterator[object]:
    """The links in a tree of bookmarks, each with the folders that the user put it in."""
    waiting: list[tuple[object, list[str]]] = [(node, []) for node in reversed(nodes)]
    while waiting:
        node, folders = waiting.pop()
        if text(node, url):
            yield _with(node, folders=folders)
        inner = folders if text(node, "root") else [*folders, text(node, name)]
        waiting += ((child, inner) for child in reversed(values(node, "children")))


def _with(record: object, **fields: object) -> object:
    return record | fields if isinstance(record, dict) else record


PINBOARD = Tool(
    "Pinboard",
    "href,description,time",
    url="href",
    title="description",
    time="time",
    tag_separator=" ",
    note="extended",
)
WALLABAG = Tool(
    "wallabag",
    "is_archived,is_starred",
    time="created_at",
    favorite="is_starred",
    highlights="annotations",
    html="content",
    prepare=_wallabag,
)
_TOOLS = (
    Tool(
        "Google Takeout",
        "Browser History",
        time="time_usec",
        prepare=_takeout,
        list_key="Browser History",
    ),
    Tool("My Activity", "header,time,products", url="titleUrl", time="time", prepare=_activity),
    Tool("Safari", "history,time_usec", time="time_usec", prepare=_safari, list_key="history"),
    Tool(
        "Chrome",
        "roots,date_added,children",
        title="name",
        time="date_added",
        are_bookmarks=True,
        records_in=_chrome,
    ),
    Tool(
        "Firefox",
        "children,dateAdded,type",
        url="uri",
        time="dateAdded",
        are_bookmarks=True,
        records_in=_firefox,
    ),
    PINBOARD,
    Tool(
        "Linkwarden",
        "collections,links",
        title="name",
        time="createdAt",
        tags="tags.name",
        default_folders=("Unorganized",),
        note="description",
        highlights="",
        text="textContent",
        records_in=_linkwarden,
    ),
    Tool(
        "Karakeep",
        "bookmarks,createdAt,content",
        url="content.url",
        time="createdAt",
        favorite="favourited",
        text="content.text",
        records_in=_karakeep,
    ),
    WALLABAG,
    Tool(
        "Omnivore", "url,savedAt", time="savedAt", tags="labels", html="content", prepare=_omnivore
    ),
    Tool("Pocket", "url,highlights,quote,created_at", only_annotates=True),
)


def find_json_tool(start: str) -> Tool | None:
    """The tool that wrote a file, by the keys near its start."""
    keys = set(_KEY.findall(start)) if start.lstrip().startswith(("{", "[")) else set()
    return next((tool for tool in _TOOLS if tool.is_marked_by(keys)), None)


def read_json(file: File, stream: Stream, tool: Tool) -> Items:
    records = (each for value in elements(stream, tool.list_key) for each in tool.records_in(value))
    entries = (Entry(f"Entry {number}", each) for number, each in enumerate(records, 1))
    return read_entries(entries, tool, file)
