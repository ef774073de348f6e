"""How often the next-page link is right, none included: python -m benchmarks.pagers DATA"""

import json
import sys
from collections import Counter
from pathlib import Path

from backtrail.page.dom import parse_dom
from backtrail.page.parse import parse_page
from backtrail.page.text import decode_text
from backtrail.page.urls import resolve, resource_key
from backtrail.store.bodies import decoded_body
from benchmarks.measuring import exchanges


def rel_next(url, content_type, body):
    link = parse_dom(decode_text(body, content_type)).css_first("[rel~=next][href]")
    return link and resolve(link.attributes["href"] or "", url)


def backtrail(url, content_type, body):
    return parse_page(url, content_type, body).next_url


def outcome(found, wanted):
    if (found and resource_key(found)) == (wanted and resource_key(wanted)):
        return "right"
    return "wrong link" if found else "missed"


def main(data):
    lines = (data / "pagers.next.jsonl").read_text("utf-8").splitlines()
    labels = {resource_key(label["url"]): label["next"] for label in map(json.loads, lines)}
    outcomes = {rel_next: Counter(), backtrail: Counter()}
    for exchange in exchanges(data / "pagers.warc.gz"):
        content_type = exchange.response_headers.get("content-type")
        for method, counts in outcomes.items():
            found = method(exchange.url, content_type, decoded_body(exchange))
            counts[outcome(found, labels[resource_key(exchange.url)])] += 1
    for method, counts in outcomes.items():
        print(
            f"{method.__name__:10} {counts['right'] / len(labels):.3f}  "
            f"({counts['wrong link']} wrong links, {counts['missed']} missed, of {len(labels)})"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
