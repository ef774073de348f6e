"""How many ordinary pages the default rules skip, how many private ones they catch, and the cost.

    python -m benchmarks.rules DATA [--doubt]

Every page in these sets is ordinary, so every skipped one is a false skip. "Signed in" judges each
page again gzipped, with a cookie, `Cache-Control: no-store` and a sign-out link added.

rules.screens.tsv has model-written screens: of private applications on hosts that no list names,
and of ordinary sites that resemble them. Each is a kind, an address, a title and its labels.

With --doubt it only counts what real pages lose by proxy beside a page of their site that is left
out. Their recorded requests are judged again, with the headers that a browser sends today.
"""

import gzip
import statistics
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path

from warcio.archiveiterator import ArchiveIterator

from backtrail.capture.importers.reading import read_exchanges
from backtrail.ingest.privacy import schema as rules_schema
from backtrail.ingest.privacy.policy import Policy
from backtrail.ingest.privacy.rules import Action
from backtrail.page.urls import origin_of, root_of
from backtrail.store.bodies import decoded_body
from backtrail.store.exchange import Exchange, Headers, Source
from backtrail.store.settings import open_settings
from tests.support.exchanges import exchange

SETS = ("web", "news", "pagers", "layout", "docs", "trails", "languages")
PURPOSES = [(kind, kind) for kind in ("image", "script", "font")]
PURPOSES += [("css", "style"), ("html", "iframe")]
# The skipped page's path, and the seconds from the ordinary page's opening to its own.
DOUBTS = {
    "alone": ("", 0),
    "a sign-in page beside it": ("/login", 1),
    "a checkout 4 hours before": ("/checkout", -4 * 3600),
}


def signed_in(page: Exchange) -> Exchange:
    headers = page.response_headers.replacing("Content-Encoding", "gzip")
    return replace(
        page,
        body=gzip.compress(b'<a href="/logout">Sign out</a>' + decoded_body(page), 1),
        request_headers=page.request_headers.replacing("Cookie", "session=1"),
        response_headers=headers.replacing("Cache-Control", "no-store"),
    )


def judge_all(name: str, files: list[Path], *, sign_in: bool) -> None:
    skipped, seconds = [], []
    with tempfile.TemporaryDirectory() as folder:
        settings = open_settings(Path(folder, "settings.sqlite"), [rules_schema.SCHEMA])
        policy = Policy(settings)
        for item in (item for file in files for item in read_exchanges(file, b"key")):
            if isinstance(item, Exchange) and item.media_type == "text/html":
                page = signed_in(item) if sign_in else item
                start = time.process_time()
                verdict = policy.judge(page)
                seconds.append(time.process_time() - start)
                if verdict.action is Action.SKIP:
                    skipped.append(f"    {verdict.reason}: {page.url}")
        settings.close()
    print(
        f"{name + ', signed in' * sign_in:22} {len(skipped)} of {len(seconds)} pages skipped; "
        f"median {statistics.median(seconds) * 1e3:.2f} ms, "
        f"mean {statistics.mean(seconds) * 1e3:.2f} ms, most {max(seconds) * 1e3:.0f} ms",
        *skipped,
        sep="\n",
    )


def screens() -> Iterator[tuple[str, Exchange]]:
    for line in Path(__file__).with_suffix(".screens.tsv").read_text().splitlines():
        kind, address, title, labels = line.split("\t")
        parts = (
            "<form><input type=password></form>"
            if label == "PASSWORD"
            else f"<a href=#>{label}</a> "
            for label in labels.split(";")
        )
        html = f"<meta charset=utf-8><title>{title}</title>{''.join(parts)}"
        personal = {"request": {"Cookie": "session=1"}, "headers": {"Cache-Control": "no-store"}}
        yield kind, exchange(f"https://{address}", html, **personal)


def judge_screens() -> None:
    skipped: defaultdict[str, list[bool]] = defaultdict(list)
    marked: Counter[str] = Counter()
    for kind, page in screens():
        with tempfile.TemporaryDirectory() as folder:
            settings = open_settings(Path(folder, "settings.sqlite"), [rules_schema.SCHEMA])
            policy = Policy(settings)
            skipped[kind].append(policy.judge(page).action is Action.SKIP)
            marked[kind] += any(skip.sign for skip in policy.skips.recent())
            settings.close()
        if skipped[kind][-1] == (kind == "ordinary"):
            print(f"    misjudged, {kind}: {page.url}")
    for kind, results in skipped.items():
        print(f"{kind:22} {sum(results)} of {len(results)} screens skipped, {marked[kind]} marked")


def as_browsed(item: Exchange, purpose: str, referrer: str, when: datetime) -> Exchange:
    is_own = origin_of(referrer) == origin_of(item.url)
    sent = {"Sec-Fetch-Dest": purpose, "Referer": referrer if is_own else root_of(referrer)}
    headers = Headers(sent.items() if referrer else [("Sec-Fetch-Dest", purpose)])
    return replace(item, request_headers=headers, time=when, source=Source.BROWSED, id="", visit="")


def page_loads(file: Path) -> Iterator[list[tuple[Exchange, str, str]]]:
    """Each page and then its parts, with what each was for and the address that asked for it."""
    items = [item for item in read_exchanges(file, b"key") if isinstance(item, Exchange)]
    loads: dict[str, list[tuple[Exchange, str, str]]] = {}  # by the address of any part
    latest = None
    for item in sorted(items, key=lambda item: item.time):
        purpose = next((kind for sign, kind in PURPOSES if sign in item.media_type), "empty")
        referrer = item.request_headers.get("referer")
        if item.event or item.status != 200:
            continue
        if purpose == "iframe" and origin_of(referrer) in ("://", origin_of(item.url)):
            yield (latest := loads.setdefault(item.url, [(item, "document", "")]))
        elif load := loads.get(referrer, latest):
            load.append((item, purpose, referrer or load[0][0].url))
            loads.setdefault(item.url, load)


def count_losses(name: str, files: list[Path]) -> None:
    loads = [load for file in files for load in list(page_loads(file)) if len(load) > 1]
    stored: dict[str, Counter[str]] = {case: Counter() for case in DOUBTS}
    for ((document, *_), *parts), (case, (path, seconds)) in product(loads, DOUBTS.items()):
        with tempfile.TemporaryDirectory() as folder:
            settings = open_settings(Path(folder, "settings.sqlite"), [rules_schema.SCHEMA])
            policy, now = Policy(settings), datetime.now(UTC)
            pages = [as_browsed(document, "document", "", now)]
            if path:
                skipped = exchange(origin_of(document.url) + path)
                pages.append(as_browsed(skipped, "document", "", now + timedelta(seconds=seconds)))
            for each in sorted(pages, key=lambda each: each.time):
                policy.judge(each)
            for item, purpose, referrer in parts:
                part = as_browsed(item, purpose, referrer, now + timedelta(seconds=2))
                if origin_of(part.url) != origin_of(document.url):
                    stored[case][purpose] += policy.judge(part).action is not Action.SKIP
                else:
                    policy.judge(part)
            settings.close()
    print(f"{name}: {len(loads)} pages; what is stored of their requests to other origins")
    for case, counts in stored.items():
        print(f"    {case:28}", ", ".join(f"{n} {kind}" for kind, n in sorted(counts.items())))


def compare_readers(path: Path) -> None:
    start = time.process_time()
    ours = sum(1 for _ in read_exchanges(path, b"key"))
    middle = time.process_time()
    with path.open("rb") as file:
        responses = (record for record in ArchiveIterator(file) if record.rec_type == "response")
        theirs = sum(1 for record in responses if record.raw_stream.read())
    print(
        f"reading {path.name}: {ours} responses in {middle - start:.1f} s; "
        f"warcio {theirs} in {time.process_time() - middle:.1f} s"
    )


def main(data: Path) -> None:
    count_losses("archives", sorted(data.glob("archives/*/*.[wh]a*")))
    if "--doubt" in sys.argv:
        return
    judge_screens()
    sets = {name: [data / f"{name}.warc.gz"] for name in SETS}
    for name, files in (sets | {"archives": [data / "archives"]}).items():
        judge_all(name, files, sign_in=False)
        judge_all(name, files, sign_in=True)
    for name in ("web", "docs"):
        compare_readers(*sets[name])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
