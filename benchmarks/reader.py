"""Whether the reader view and Markdown hold what search finds: python -m benchmarks.reader DATA

A block is held if all its lines are, by their letters and digits. Markup is a tag in the reader's
text that the page does not show as text itself.
"""

import argparse
import html
import re
import tempfile
from collections import Counter
from dataclasses import replace
from itertools import islice
from pathlib import Path

from markdown_it import MarkdownIt

from backtrail.errors import BacktrailError
from backtrail.ingest.reading import parse_visit
from backtrail.page.dom import parse_dom
from backtrail.page.model import Role
from backtrail.replay.markdown import as_markdown
from backtrail.replay.reader import Reader
from backtrail.store.archive import Archive
from benchmarks.measuring import exchanges

_TAG = re.compile(r"<(?:img|div|span|a|p|iframe|style|link|source)\s[^<>]{0,40}")


def letters(text):
    return re.sub(r"[\W_]+", "", text)


def shown_texts(archive, visit, rendition):
    page = parse_dom(Reader(archive).page(visit.id).body.decode())
    rendered = MarkdownIt("js-default").render(as_markdown(archive, visit, rendition))
    return {
        "reader": page.css_first("article").text(),
        "Markdown": html.unescape(re.sub(r"<[^<>]*>", "", rendered)),
    }


def measure(data, folder, first, every):
    archive, counts = Archive(folder, b"key", writable=True), Counter()
    for exchange in islice(exchanges(data / "web.warc.gz"), first, None, every):
        # The set has no pictures, so each one's description would interrupt its line.
        exchange = replace(exchange, body=re.sub(rb"\salt\s*=", b" data-alt=", exchange.body))
        if (visit := archive.catalog.visit(archive.add(exchange).id)) is None:
            continue
        try:
            rendition = parse_visit(archive, visit)
        except BacktrailError:
            continue
        blocks = [block.text for block in rendition.blocks if block.role is Role.CONTENT]
        counts.update(pages=1, blocks=len(blocks))
        written = "".join(" ".join(rendition.texts).split())
        for name, text in shown_texts(archive, visit, rendition).items():
            held = letters(text)
            lost = [[line for line in b.split("\n") if letters(line) not in held] for b in blocks]
            lost = [lines[0] for lines in lost if lines]
            markup = [tag for tag in _TAG.findall(text) if "".join(tag.split()) not in written]
            counts[f"{name}: blocks not whole"] += len(lost)
            counts[f"{name}: pages with such a block"] += bool(lost)
            counts[f"{name}: pages with markup as text"] += bool(markup)
            if lost or markup:
                print(name, visit.url, repr([*markup, *lost][0][:100]))
    archive.close()
    for name, count in counts.items():
        print(f"{count:8,} {name}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--every", type=int, default=1, help="take only every nth page")
    parser.add_argument("--first", type=int, default=0, help="the place of the first to take")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        measure(arguments.data, Path(temporary), arguments.first, arguments.every)
