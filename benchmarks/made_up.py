"""Years of browsing, made up: short pages in the words of `web`, each with two resources."""

import random
from datetime import UTC, datetime, timedelta

from backtrail.page.dom import parse_dom
from backtrail.store.bodies import decoded_text
from benchmarks.measuring import exchanges

START, INTERVAL = datetime(2016, 1, 1, tzinfo=UTC), timedelta(minutes=52)
_SITES = 5000
_PARAGRAPHS, _RUNS, _RUN_LENGTH = 4, 8, 6
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]


def topics_in(path):
    """The words of each page's paragraphs."""
    topics = []
    for exchange in exchanges(path):
        html = decoded_text(exchange)
        text = " ".join(node.text() for node in parse_dom(html).css("p"))
        if len(words := text.replace("<", " ").split()) > 100:
            topics.append(words)
    return topics


def write_pages(path, topics, numbers):
    with path.open("wb") as file:
        for number in numbers:
            file.writelines(_visit(number, topics))


def address(number):
    site = int(_SITES ** random.Random(number).random())  # a few sites get most visits
    return f"https://www.site{site}.org/articles/{number}.html"


def _visit(number, topics):
    chance = random.Random(f"text {number}")
    topic, url, time = chance.choice(topics), address(number), START + number * INTERVAL
    site = url.rpartition("/articles")[0]

    def run():
        words = topic if chance.random() < 0.7 else chance.choice(topics)
        start = chance.randrange(len(words) - _RUN_LENGTH)
        return " ".join(words[start : start + _RUN_LENGTH])

    # Names keep the vocabulary growing, as it does on the web.
    paragraphs = "".join(
        f"<p>{' '.join(run() for _ in range(_RUNS))} {''.join(chance.choices(_SYLLABLES, k=4))}</p>"
        for _ in range(_PARAGRAPHS)
    )
    html = (
        f"<!doctype html><html lang=en><title>{run()}</title><link rel=stylesheet href=/site.css>"
        f"<nav><a href=/>Home</a> <a href=/about>About</a></nav><img src={number}.png>{paragraphs}"
    )
    for target, destination, media_type, body in (
        (url, "document", "text/html; charset=utf-8", html.encode()),
        (f"{site}/site.css", "style", "text/css", f"/* {site} */ p {{ margin: 1em }}".encode()),
        (url.replace(".html", ".png"), "image", "image/png", chance.randbytes(500)),
    ):
        referrer = "" if target == url else f"Referer: {url}\r\n"
        request = f"GET / HTTP/1.1\r\nSec-Fetch-Dest: {destination}\r\n{referrer}\r\n"
        head = f"HTTP/1.1 200 OK\r\nContent-Type: {media_type}\r\n\r\n"
        yield _record("response", target, time, head.encode() + body)
        yield _record("request", target, time, request.encode())


def _record(kind, url, time, block):
    head = (
        f"WARC/1.1\r\nWARC-Type: {kind}\r\nWARC-Target-URI: {url}\r\n"
        f"WARC-Date: {time:%Y-%m-%dT%H:%M:%SZ}\r\nContent-Length: {len(block)}\r\n\r\n"
    )
    return head.encode() + block + b"\r\n\r\n"
