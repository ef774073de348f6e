"""What a release wrote opens whole, for ever. See `fixtures/release-1/README.md`.

Only documented interfaces are used, and nothing is imported from Backtrail or the other tests.
"""

import gzip
import json
import lzma
import os
import re
import shutil
import subprocess
import sys
import tarfile
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from html import unescape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from xml.etree import ElementTree

import httpx
import pytest
from warcio.archiveiterator import ArchiveIterator

RELEASE = Path(__file__).parent / "fixtures" / "release-1"
INPUTS = RELEASE / "inputs"
FORMS = ["as left", "without derived", "restored"]
AN_HOUR_LATER = datetime(2027, 1, 1, 4, tzinfo=UTC)
DECADES_LATER = datetime(2067, 1, 1, tzinfo=UTC)

TOKEN = "3fcfd1ef9f92866659150df8f2ca06aa5b79f3027b654183"
FEED = "/feeds/eVuSmx5XZknxzw__ifvy0ZkY1iOOoQrDc7T5MQQ8RQY.atom"
ORCHARD = "https://orchard.localhost:18443"
HARBOUR = "http://harbour.localhost:18080"
MEADOW = "http://meadow.localhost:18080"
BEES = "https://meadow.localhost:18443/bees"
STARS = "http://sky.localhost:18080/stars"
OFFER = "http://trinkets.localhost:18080/offer"
GAZETTE = "https://gazette.localhost:18443/front"
COURIER = "https://courier.localhost:18443/courier"
ALMANAC = "https://almanac.localhost:18443/almanac"
WALLS = "https://walls.example/dry-stone"
# A visit's id and its signature, which links that people have kept begin with.
PRICES_LABEL = "e3125261439448edadacf2ffe0855586190028fab79aaf59ea89d48b"
LOG_LABEL = "32a3f9a83f274716bf317b62d79a92ecffc9957666a67e7ac08929a1"

PAGES = [
    (COURIER, "Valley Courier", "2027-01-01T02:52:35Z", 1, "fetched"),
    (GAZETTE, "Harbour Gazette", "2027-01-01T02:52:34Z", 2, "fetched"),
    (OFFER, "Great offers", "2027-01-01T02:52:31Z", 1, "browsed"),
    (f"{ORCHARD}/calendar.pdf", "Pruning calendar", "2027-01-01T02:52:22Z", 1, "browsed"),
    (f"{HARBOUR}/log", "Lighthouse log", "2027-01-01T02:52:20Z", 1, "browsed"),
    (f"{HARBOUR}/knots", "Mooring knots", "2027-01-01T02:52:19Z", 1, "browsed"),
    (f"{HARBOUR}/tides", "Tide tables", "2027-01-01T02:52:18Z", 1, "browsed"),
    (STARS, "Star chart", "2027-01-01T02:52:10Z", 1, "browsed"),
    (f"{ORCHARD}/prices", "Seed prices", "2027-01-01T02:52:01Z", 1, "browsed"),
    (f"{ORCHARD}/grafting", "Grafting apple scions", "2027-01-01T02:51:56Z", 1, "browsed"),
    (f"{ORCHARD}/trees", "Orchard notes", "2027-01-01T02:51:50Z", 1, "browsed"),
    (BEES, "Keeping bees", "2027-01-01T02:51:41Z", 1, "fetched"),
    (f"{MEADOW}/compost", "Making compost", "2027-01-01T02:51:40Z", 1, "fetched"),
    (f"{MEADOW}/gone", "Scything a wildflower meadow", "2025-03-04T10:01:00Z", 1, "history"),
    (WALLS, "Dry stone walls", "2024-05-06T07:08:09Z", 1, "imported"),
]
# Each with the pages that it follows, and its examples.
BOOKMARKS = {
    "Farm news": ([ALMANAC], [(ALMANAC, "2027-01-01T02:52:35Z", "section.top", False)]),
    "Headlines": ([GAZETTE, COURIER], [(GAZETTE, "2027-01-01T02:52:23Z", "section.top", False)]),
    "Weather": (
        [GAZETTE],
        [
            (GAZETTE, "2027-01-01T02:52:23Z", "section.weather", False),
            (COURIER, "2027-01-01T02:52:24Z", "body>:nth-child(2)>:nth-child(2)", True),
        ],
    ),
}

# As `sitecustomize`, this sets the clock of a command and of every process that it starts.
CLOCK = """
import ctypes, datetime, gc, os, time

shift, real = int(os.environ["CLOCK_SHIFT_NS"]), time.time_ns
time.time_ns = lambda: real() + shift
time.time = lambda: time.time_ns() / 1e9
now = classmethod(lambda cls, tz=None: cls.fromtimestamp(time.time(), tz))
gc.get_referents(datetime.datetime.__dict__)[0]["now"] = now
ctypes.pythonapi.PyType_Modified(ctypes.py_object(datetime.datetime))
"""


class Home:
    """A data folder, as commands and HTTP clients meet it at the time `now`."""

    def __init__(self, folder, now=AN_HOUR_LATER):
        self.folder, self.path = folder, folder / "home"
        (folder / "clock").mkdir()
        (folder / "clock" / "sitecustomize.py").write_text(CLOCK)
        paths = filter(None, [str(folder / "clock"), os.environ.get("PYTHONPATH")])
        self.env = os.environ | {
            "PYTHONPATH": os.pathsep.join(paths),
            "CLOCK_SHIFT_NS": str(int(now.timestamp()) * 10**9 - time.time_ns()),
            "TZ": "UTC",
        }
        self.command = [sys.executable, "-m", "backtrail", "--home", str(self.path)]

    def unpack(self, form, name="home"):
        if form == "restored":
            backup = self.folder / "backup.tar"
            backup.write_bytes(lzma.decompress((RELEASE / "backup.tar.xz").read_bytes()))
            self.run("restore", backup)
            return self
        with tarfile.open(RELEASE / f"{name}.tar.xz") as tar:
            tar.extraction_filter = getattr(tarfile, "data_filter", None)
            tar.extractall(self.path)
        if form == "without derived":
            shutil.rmtree(self.path / "derived")
        return self

    def run(self, *arguments):
        return self._output([*self.command, *map(str, arguments)])

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json"))

    def python(self, code):
        return self._output([sys.executable, "-c", code, str(self.path)])

    def _output(self, command):
        done = subprocess.run(command, env=self.env, input="", capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    @contextmanager
    def serving(self):
        command = [*self.command, "serve", "--port", "0", "--proxy-port", "0"]
        with subprocess.Popen(command, env=self.env, stdout=subprocess.PIPE) as service:
            try:
                assert service.stdout.readline()
                self.run("index")
                self.status = self.json("status")
                with httpx.Client(base_url=self.status["url"], trust_env=False, timeout=60) as web:
                    self.web = web
                    yield self
            finally:
                service.terminate()
                service.communicate(timeout=60)

    def ask(self, method, path, **options):
        headers = {"Authorization": f"Bearer {TOKEN}"}
        return self.web.request(method, path, headers=headers, **options)

    def get(self, path, **parameters):
        return self.ask("GET", path, params=parameters).raise_for_status()

    def text(self, path):
        return " ".join(unescape(re.sub("<[^>]*>", " ", self.get(path).text)).split())

    def search(self, query="", **options):
        return self.get("/api/search", q=query, limit=100, **options).json()["results"]

    def found(self, query, **options):
        return [result["url"] for result in self.search(query, **options)]

    def captures(self, url):
        """The time and status of each."""
        lines = (line.split(" ", 2) for line in self.get("/cdx", url=url).text.splitlines())
        return [(stamp, json.loads(fields)["status"]) for _, stamp, fields in lines]

    def memento(self, stamp, url):
        return self.ask("GET", f"/web/{stamp}id_/{url}", follow_redirects=True).raise_for_status()

    def replay(self, host, path="/", method="GET", **options):
        headers = {"Host": f"{host}.localhost:{self.web.base_url.port}"}
        headers["Authorization"] = f"Bearer {TOKEN}"
        return self.web.request(method, path, headers=headers, **options).raise_for_status()

    def through_proxy(self, url, **headers):
        fields = {name.replace("_", "-"): value for name, value in headers.items()}
        return httpx.get(url, headers=fields, proxy=self.status["proxy"], trust_env=False)

    def deliver(self, url, clock, text="Nothing of note."):
        """Why a snapshot that waited in the release's extension is refused; empty if it is not."""
        when = f"2027-01-01T{clock}Z"
        message = {"kind": "snapshot", "view": {"url": url, "time": when}, "time": when}
        answer = self.ask("POST", "/api/extension/capture", json=message | {"html": f"<p>{text}"})
        return answer.raise_for_status().json()["skipped"]


@pytest.fixture(scope="module", params=FORMS)
def home(request, tmp_path_factory):
    """Only read."""
    with Home(tmp_path_factory.mktemp("read")).unpack(request.param).serving() as home:
        yield home


@pytest.fixture(scope="module", params=["as left", "restored"])
def resumed(request, tmp_path_factory):
    """Recording again, for the tests that add to it."""
    with Home(tmp_path_factory.mktemp("resumed")).unpack(request.param).serving() as home:
        home.run("resume")
        yield home


class Parked(BaseHTTPRequestHandler):
    """Answers with the `Server` header that the stored model takes for spam."""

    def do_GET(self):
        self.send_response_only(200)
        self.send_header("Server", "Parker/2.1")
        self.send_header("Content-Type", "text/css" if ".css" in self.path else "text/html")
        self.send_header("Content-Length", "4")
        self.end_headers()
        self.wfile.write(b"p {}")


@pytest.fixture(scope="module")
def port():
    with ThreadingHTTPServer(("127.0.0.1", 0), Parked) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port
        server.shutdown()


def eventually(condition):
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline, "The condition never held."
        time.sleep(0.05)
    return value


def pick(found, *keys):
    return tuple(found[key] for key in keys)


def taught(bookmarks):
    keys = "url", "time", "selector", "is_mistake"
    return {b["name"]: (b["sites"], [pick(e, *keys) for e in b["examples"]]) for b in bookmarks}


def test_every_page_is_there_and_undamaged(home):
    keys = "url", "title", "visited", "versions", "source"
    assert [pick(result, *keys) for result in home.search()] == [p for p in PAGES if p[0] != OFFER]
    assert [pick(result, *keys) for result in home.search("is:spam")] == [PAGES[2]]
    assert pick(home.status, "pages", "visits", "pending", "token") == (17, 22, 0, TOKEN)
    assert pick(home.json("check"), "records", "faults") == (50, [])
    assert "BEGIN CERTIFICATE" in Path(home.status["ca"]).read_text()


def test_each_kind_of_page_is_found_by_its_words(home):
    pages = {
        "syzygy": f"{HARBOUR}/tides",
        "bowline": f"{HARBOUR}/knots",
        "clockwork": f"{HARBOUR}/log",
        "espalier": f"{ORCHARD}/calendar.pdf",
        "quince": f"{ORCHARD}/grafting",  # only in a snapshot
        "capella": STARS,
        "propolis": BEES,
        "scything": f"{MEADOW}/gone",
        "hearting": WALLS,
    }
    assert {word: home.found(word) for word in pages} == {w: [url] for w, url in pages.items()}
    # A fetched copy's words, at the time of the visit in the history.
    assert home.found("humus", to="2025-12-31") == [f"{MEADOW}/compost"]


def test_traffic_is_as_it_was_recorded(home):
    assert home.captures(f"{HARBOUR}/old-tides") == [("20270101025216", "301")]
    assert home.captures(f"{HARBOUR}/tides") == [
        ("20270101025216", "200"),
        ("20270101025218", "200"),  # a 304
    ]
    assert "follow the syzygy by two days" in home.memento(20270101025218, f"{HARBOUR}/tides").text
    assert "A bowline holds under load" in home.memento(20270101025219, f"{HARBOUR}/knots").text
    assert home.memento(20270101025222, f"{ORCHARD}/calendar.pdf").content.startswith(b"%PDF-1.4")
    assert home.memento(20270101025150, f"{ORCHARD}/leaf.png").content.startswith(b"\x89PNG")
    assert "Partial copy" in home.replay(LOG_LABEL).text
    changes = home.json("diff", GAZETTE)["changes"]
    assert [pick(change, "kind", "before", "after") for change in changes] == [
        ("removed", "Ferry timetable changes", ""),
        ("added", "", "Market moves indoors"),
    ]


def test_an_old_link_replays_a_page_with_its_posts(home):
    site = f"orchard.localhost.https-18443.{PRICES_LABEL}"
    assert "medlar seedlings" in home.replay(site, "/prices").text
    assert "h1 { color: rgb(20, 120, 60) }" in home.replay(site, "/site.css").text
    # Not in the recorded order, which is what a POST without a match would get.
    for tree, price in [("plum", 7), ("plum", 7), ("pear", 12)]:
        assert home.replay(site, "/quote", "POST", content=f"tree={tree}").json()["price"] == price


def test_what_the_extension_saw(home):
    (block,) = home.json("blocks", f"{ORCHARD}/grafting")["blocks"]
    assert block["text"].endswith("A whip and tongue joint holds a quince best.")
    assert pick(block, "box", "attention") == ([8, 24, 720, 164], 1.2)
    screenshot = home.get("/thumbnail/e38c170bb34b40cd8fec54bb6dea1704")
    assert screenshot.headers["content-type"] == "image/webp"

    export = home.folder / "grafting.warc.gz"
    home.run("export", export, "--site", "orchard.localhost", "--personal")
    with export.open("rb") as file:
        notes = [
            (record.rec_headers["WARC-Target-URI"].split(":")[1], record.content_stream().read())
            for record in ArchiveIterator(file)
            if record.rec_type == "resource"
            and record.rec_headers["WARC-Target-URI"].endswith("/grafting")
        ]
    kinds = ["click", "layout", "reading", "reading", "screenshot", "snapshot"]
    assert sorted(kind for kind, _ in notes) == kinds
    assert json.loads(dict(notes)["click"])["text"] == "grafting apple scions"
    seconds = [json.loads(body)["seconds"] for kind, body in notes if kind == "reading"]
    assert sorted(seconds) == [1.28, 4.0]


def test_trails(home):
    assert [pick(trail, "name", "pages") for trail in home.json("trails")["trails"]] == [
        ("Grafting apple scions", [f"{ORCHARD}/trees", f"{ORCHARD}/grafting"]),
        ("Scything a wildflower meadow", [f"{MEADOW}/compost", f"{MEADOW}/gone"]),
    ]


def test_rules_pause_and_expiry(home):
    rules = home.json("rules")["rules"]
    assert {rule["pattern"]: rule["action"] for rule in rules if not rule["default"]} == {
        "diary.localhost": "skip",
        "drafts.localhost": "skip",
        "kitchen.localhost": "keep",
        "paypal.com/blog": "record",
    }
    defaults = {rule["pattern"] for rule in rules if rule["default"]}
    assert defaults & {"sign:router", "sign:banking"} == {"sign:banking"}
    log = home.text("/rules")
    assert "diary.localhost Your rule" in log
    assert "post.localhost Whole site Webmail or messenger" in log
    assert "savings.localhost Whole site Banking or payment" in log
    assert pick(home.status, "paused", "paused_until") == (True, None)
    assert pick(home.json("expiry"), "days", "quota") == (36_500, 500 * 10**9)


def test_kept_pages_are_stored_but_not_found(home):
    # The second one's `keep` rule has since become a `skip` rule.
    for word, page in [
        ("damson", "kitchen.localhost:18080/recipe"),
        ("marzipan", "drafts.localhost:18080/draft"),
    ]:
        assert word in home.memento(20270101025228, f"http://{page}").text
        assert home.found(word) == []


def test_bookmarks(home):
    bookmarks = home.json("bookmark", "list")["bookmarks"]
    assert taught(bookmarks) == BOOKMARKS
    assert [bookmark["every"] for bookmark in bookmarks] == [None, 30 * 86_400, None]
    assert bookmarks[1]["feed"].endswith(FEED)
    entries = home.json("bookmark", "digest")["entries"]
    assert [(e["bookmark"], e["url"], e.get("text"), e["new"]) for e in entries] == [
        ("Farm news", ALMANAC, None, []),
        (
            "Headlines",
            GAZETTE,
            "Headlines\nMarket moves indoors\nBridge reopens early\nLibrary extends hours",
            ["https://gazette.localhost:18443/story/market-moves-indoors"],
        ),
        (
            "Headlines",
            COURIER,
            "Headlines\nMill wheel turns again\nChoir seeks tenors\nFootpath is mended",
            [],
        ),
        ("Weather", GAZETTE, "Weather\nFog until noon, then a light wind from the west.", []),
    ]
    assert not home.json("bookmark", "get", "Weather", COURIER)["found"]  # it was corrected


def test_the_feed_keeps_its_address_and_its_ids(home):
    feed = ElementTree.fromstring(home.web.get(FEED).raise_for_status().content)
    assert feed.findtext("{*}id") == "urn:uuid:b6b72555-0068-5884-9179-4902f481b072"
    assert {e.findtext("{*}title"): e.findtext("{*}id") for e in feed.findall("{*}entry")} == {
        "Market moves indoors": "urn:uuid:5cc51be3-58ab-5c7b-9c4c-7832379e56e4",
        "Mill wheel turns again": "urn:uuid:e7986cbc-5876-5980-b476-c224c52831b5",
        "Choir seeks tenors": "urn:uuid:82234f4b-0286-522f-a445-c1191dfa763a",
        "Footpath is mended": "urn:uuid:9fa38a2a-12ad-527c-a543-3cdad13cc5c5",
        "Ferry timetable changes": "urn:uuid:5cf7d2c2-adc1-5e4c-b472-de41c97d739b",
        "Bridge reopens early": "urn:uuid:d89811a0-5025-5327-9b2a-a4dba72d8179",
        "Library extends hours": "urn:uuid:4b08b30c-72d1-5943-8886-904aa6294379",
    }


def test_what_the_spam_gate_was_taught(home):
    spam = home.json("spam", "status")
    assert spam["marks"] == {"harbour.localhost": False, "trinkets.localhost": True}
    assert pick(spam, "blocklists", "files") == ({"hosts.txt": 2}, {"labelled.jsonl": 40})
    assert [pick(each, "url", "reason", "size") for each in spam["blocked"]] == [
        ("http://listed.localhost:18080/offer", "its site is on the blocklist hosts.txt", 172)
    ]
    model = pick(spam["standing"], "classifier", "spam_hosts", "legitimate_hosts", "blocks")
    assert model == ("Logistic regression", 22, 26, False)


def test_the_game_and_the_search_log(home):
    export = home.folder / "queries.jsonl"
    levels = home.json("game", "--export", export)["levels"]
    assert [pick(each, "kind", "rounds", "found", "queries", "clicks") for each in levels] == [
        ("passage", 1, 1, 2, 1),
        ("real", 1, 1, 1, 1),
        ("screenshot", 1, 0, 1, 0),
    ]
    queries = map(json.loads, export.read_text().splitlines())
    assert [pick(each, "query", "url", "kind") for each in queries] == [
        ("something about boats", f"{HARBOUR}/knots", "passage"),
        ("Mooring knots", f"{HARBOUR}/knots", "passage"),
        ("xylophone", f"{ORCHARD}/prices", "screenshot"),
        ("bowline", f"{HARBOUR}/knots", "real"),
    ]
    assert "Stop logging" in home.text("/game")


def test_interests_are_off_and_pruned(resumed):
    assert not resumed.json("interests")["on"]
    profile = resumed.json("interests", "--on")
    words = {word for interest in profile["current"] for word in interest["word"].split()}
    assert (profile["pruned"], words & {"grafting", "rootstock"}) == (["rootstock"], {"grafting"})


def test_tombstones_refuse_an_import_and_aliases_join_one(resumed):
    files = (INPUTS / f"{name}.warc.gz" for name in ("forgotten", "expired", "revisits"))
    report = resumed.json("import", *files)
    assert pick(report, "visits", "dropped") == (2, {"forgotten earlier": 2})
    assert resumed.found("kaleidoscope") == resumed.found("warbles") == []
    for name in ("by-id", "by-digest"):
        assert "hearting" in resumed.memento(20240601000000, f"https://walls.example/{name}").text


def test_late_captures_of_the_extension_are_still_refused(resumed):
    deliver, forgotten = resumed.deliver, "forgotten earlier"
    assert deliver("https://late.example/a", "02:00:00", "An anniversary by train.") == ""
    assert deliver("https://late.example/b", "02:00:00", "An anniversary by zeppelin.") == forgotten
    assert deliver("https://shop.surprise.example/", "02:00:00") == forgotten
    assert deliver("http://gifts.localhost:18080/gift", "02:00:00") == forgotten
    assert deliver("https://savings.localhost:18443/home", "02:52:00") == forgotten  # retracted
    assert deliver("https://savings.localhost:18443/other", "02:00:00") == "banking or payment"
    assert deliver("http://post.localhost:18080/other", "02:00:00") == "webmail or messenger"
    assert deliver("https://late.example/c", "02:52:43") == "paused"
    assert deliver("https://late.example/d", "02:52:46") == ""  # between the two pauses
    assert deliver("https://late.example/e", "03:30:00") == "paused"


def test_a_tab_from_a_pause_is_still_left_out(resumed, port):
    out, kept = (f"http://127.0.0.1:{port}/{name}.css" for name in ("out", "kept"))
    for url, tab in [(out, "http://tabs.localhost:18080/open"), (kept, f"{HARBOUR}/knots")]:
        assert resumed.through_proxy(url, referer=tab, sec_fetch_dest="style").status_code == 200
    eventually(lambda: resumed.captures(kept))
    assert resumed.captures(out) == []


def test_the_blocklist_blocks_and_the_model_flags(resumed, port):
    for name, status in [("listed", 303), ("parked", 200)]:
        url = f"http://{name}.localhost:{port}/"
        assert resumed.through_proxy(url, sec_fetch_dest="document").status_code == status
    flagged = eventually(lambda: resumed.json("spam", "status")["flagged"])
    assert [page["host"] for page in flagged] == ["parked.localhost"]


def test_it_opens_from_python_decades_later(tmp_path):
    home = Home(tmp_path, DECADES_LATER).unpack("as left")
    printed = home.python(
        """
import sys
from backtrail.api import open_archive

with open_archive(sys.argv[1]) as archive:
    (page,) = archive.search("medlar")
    print(len(archive.search(limit=100)), page.replay_url.partition("#")[0])
"""
    )
    assert printed.split() == ["14", f"http://{PRICES_LABEL}.localhost:18470/"]  # config.toml's
    home.run("expiry", "--days", 36_500, "--yes")  # applies the stored limits
    assert home.json("status")["visits"] == 22


def test_the_bookmark_export_works_without_its_pages(tmp_path):
    home = Home(tmp_path)
    home.path.mkdir()
    (home.path / "config.toml").write_text("loopback_only = true\nmeaning = false\nlayout = false")
    home.run("bookmark", "import", RELEASE / "bookmarks.json")
    assert taught(home.json("bookmark", "list")["bookmarks"]) == BOOKMARKS
    stories = "".join(f"<li><a href=/story/{n}>Story number {n}</a></li>" for n in range(3))
    saved = tmp_path / "front.html"
    saved.write_text(
        f"<!doctype html><title>Gazette</title><link rel=canonical href={GAZETTE}><main>"
        f"<section class=top><h2>Headlines</h2><ul>{stories}</ul></section>"
        "<section class=weather><h2>Weather</h2><p>Rain until noon.</p></section></main>"
    )
    home.run("import", saved)
    assert home.json("bookmark", "get", "Weather", GAZETTE)["text"] == "Weather\nRain until noon."


@pytest.mark.parametrize("form", FORMS[:2])
def test_an_interrupted_forget_finishes(tmp_path, form):
    home = Home(tmp_path).unpack(form, "interrupted")
    assert (home.path / "forgetting.json").exists()
    assert [r["url"] for r in home.json("search")["results"]] == ["https://kept.example/kites"]
    assert not (home.path / "forgetting.json").exists()
    for path in filter(Path.is_file, home.path.rglob("*")):
        data = path.read_bytes()
        data = gzip.decompress(data) if path.name.endswith(".warc.gz") else data
        assert not re.search(rb"harlequin|erased\.example", data), path
    report = home.json("import", INPUTS / "interrupted.warc.gz")
    assert pick(report, "visits", "known", "dropped") == (0, 1, {"forgotten earlier": 1})
    assert pick(home.json("check"), "records", "faults") == (1, [])
