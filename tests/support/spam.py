"""Made-up heads of spam and of ordinary sites, and the gates that tell them apart."""

import json

from backtrail.spam.gate import SpamGate
from backtrail.spam.models import Linear, Model, ModelStats
from backtrail.spam.samples import Sample
from backtrail.store.exchange import Headers

PARKER = {"Server": "Parker/2.1"}
_SERVERS = ("nginx", "Apache/2.4", "cloudflare", "Caddy")


def ordinary(number):
    return {"Server": _SERVERS[number % 4], "Cache-Control": f"max-age={number % 7 * 60}"}


def head(fields):
    return Headers({"Content-Type": "text/html", **fields}.items())


def spam_samples(count=20):
    return [Sample(f"spam{n}.example", "", head(PARKER), True) for n in range(count)]


def good_samples(count=20, name="good", *, own=False):
    return [Sample(f"{name}{n}.example", "", head(ordinary(n)), False, own) for n in range(count)]


def write_samples(path, samples):
    rows = ({"host": s.host, "headers": dict(s.headers), "spam": s.is_spam} for s in samples)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def gate_against(feature="server: parker/2", *, blocks=True):
    standing = ModelStats("SVM", 20, 20, 1000, 1.0, blocks=blocks)
    return SpamGate(model=Model(Linear({feature: 2.0}, -1.0), 0.0, standing))
