"""Has release 0.1.0 make a home: python benchmarks/released_home.py HOME PAGES

`upgrade` runs this with that release's source as `PYTHONPATH`. The release stores every page, but
indexes only the first thousand: an upgrade discards that index.
"""

import random
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

from backtrail.archive.exchange import Exchange, Headers
from backtrail.service.opening.home import Home
from backtrail.service.opening.session import session

START, INTERVAL = datetime(2020, 1, 1, tzinfo=UTC), timedelta(minutes=17)
INDEXED = 1000
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]


def exchanges(pages):
    """Pages of 80 made-up words on 500 sites. One in ten follows a link, and has a picture."""
    chance, url = random.Random(0), ""
    words = ["".join(chance.choices(SYLLABLES, k=3)) for _ in range(20_000)]
    for number in range(pages):
        time, referrer = START + number * INTERVAL, url if number % 10 == 9 else ""
        url = f"https://site{number // 10 % 500}.example/{number}"
        text = " ".join(words[int(len(words) ** chance.random()) - 1] for _ in range(80))
        body = f"<title>Page number{number}</title><p>{text} <a href={number + 1}>Read on</a></p>"
        yield _exchange(url, time, "document", "text/html", body.encode(), referrer)
        if referrer:
            yield _exchange(f"{url}.png", time, "image", "image/png", chance.randbytes(500), url)


def _exchange(url, time, destination, media_type, body, referrer):
    request = [("Sec-Fetch-Dest", destination), *([("Referer", referrer)] if referrer else [])]
    response = Headers([("Content-Type", media_type)])
    return Exchange(url, time, 200, response, body, request_headers=Headers(request))


def main(folder, pages):
    with session(Home.at(Path(folder))) as backtrail:
        for number, exchange in enumerate(exchanges(int(pages))):
            backtrail.archive.add(exchange)
            if number == INDEXED:
                backtrail.library.catch_up()
                backtrail.pipeline.stop()


if __name__ == "__main__":
    main(*sys.argv[1:])
