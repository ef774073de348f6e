"""How well blocks agree with those that people marked: python -m benchmarks.blocks DATA"""

import json
import statistics
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from backtrail.page.parse import parse_page
from backtrail.page.vips import segment_layout
from backtrail.replay.renderer import Renderer
from backtrail.store.archive import Archive
from backtrail.store.bodies import decoded_body
from benchmarks.measuring import exchanges

KEY = b"benchmark"


def b_cubed(labelled, predicted):
    """Precision, recall and F, weighted by characters. A node not found is a block of its own."""
    texts = ["".join(text.split()) for text in predicted]
    shared = Counter()
    for label, nodes in enumerate(labelled):
        for node in ("".join(node.split()) for node in nodes):
            block = next((index for index, text in enumerate(texts) if node in text), node)
            shared[label, block] += len(node)
    in_label, in_block = Counter(), Counter()
    for (label, block), size in shared.items():
        in_label[label] += size
        in_block[block] += size
    total = shared.total()
    precision = sum(size**2 / in_block[block] for (_, block), size in shared.items()) / total
    recall = sum(size**2 / in_label[label] for (label, _), size in shared.items()) / total
    return precision, recall, 2 * precision * recall / (precision + recall)


def parse(exchange):
    content_type = exchange.response_headers.get("content-type")
    return parse_page(exchange.url, content_type, decoded_body(exchange))


def agreement(data):
    labels = map(json.loads, (data / "layout.blocks.jsonl").read_text("utf-8").splitlines())
    scores = {}
    with tempfile.TemporaryDirectory() as home:
        archive = Archive(Path(home), KEY, writable=True)
        for exchange in exchanges(data / "layout.warc.gz"):
            archive.add(exchange)
        with Renderer(archive) as renderer:
            for label in labels:
                visit = archive.catalog.nearest_visit(label["url"], None)
                parsed = parse(archive.read(visit.id))
                rendered = segment_layout(renderer.render(visit).layout, parsed)
                nodes = [node for block in label["blocks"] for node in block]
                for method, texts in {
                    "one block a page": ["".join(nodes)],
                    "one block a node": [],
                    "DOM only": [block.text for block in parsed.blocks],
                    "VIPS": [block.text for block in rendered.blocks],
                }.items():
                    scores.setdefault(method, []).append(b_cubed(label["blocks"], texts))
        archive.close()
    print(f"{'':18}precision  recall      F")
    for method, pages in scores.items():
        precision, recall, f = map(statistics.mean, zip(*pages, strict=True))
        print(f"{method:18}{precision:9.3f}{recall:8.3f}{f:7.3f}")


def speed(data):
    seconds = []
    for exchange in exchanges(data / "web.warc.gz"):
        start = time.process_time()
        parse(exchange)
        seconds.append(time.process_time() - start)
    print(
        f"parse_page: {1000 * statistics.mean(seconds):.1f} ms CPU a page on {len(seconds)} pages"
    )


if __name__ == "__main__":
    agreement(Path(sys.argv[1]))
    speed(Path(sys.argv[1]))
