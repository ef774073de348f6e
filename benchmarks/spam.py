"""How much spam the classifiers catch, how long a decision takes, and what real pages suffer.

    python -m benchmarks.spam DATA [--evidence]

The baseline is scikit-learn's logistic regression as it comes, on every feature and the same folds.
`--evidence` also looks for block-level evidence in the sets of ordinary pages, which takes minutes.
"""

import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from backtrail.app.session import session
from backtrail.capture.importers.reading import read_exchanges
from backtrail.errors import BacktrailError
from backtrail.page.parse import parse_page
from backtrail.spam import evaluation
from backtrail.spam.blocklists import read_blocklist
from backtrail.spam.classifiers import CLASSIFIERS
from backtrail.spam.evidence import evidence_against
from backtrail.spam.feature_table import Table
from backtrail.spam.gate import SpamGate
from backtrail.spam.models import Model, ModelStats
from backtrail.spam.samples import Sample, read_samples
from backtrail.spam.service import Spam
from backtrail.store.bodies import decoded_body
from backtrail.store.exchange import Exchange, Headers
from backtrail.store.home import Home

SPAM_SETS = ("spam.trieste.jsonl", "spam.urcuqui.jsonl")
ORDINARY_SETS = ("web", "news", "pagers", "layout", "languages", "trails", "docs")


def pages_in(*paths: Path) -> Iterator[Exchange]:
    for path in paths:
        for item in read_exchanges(path, b"key"):
            if isinstance(item, Exchange) and (item.status, item.media_type) == (200, "text/html"):
                yield item


def baseline(table: Table) -> evaluation.Performance:
    folds, scores = evaluation.folds_of(table), np.zeros(len(table.labels))
    for fold in np.unique(folds):
        known = table.rows(folds != fold)
        fitted = LogisticRegression(solver="liblinear").fit(known.matrix, known.labels)
        scores[folds == fold] = fitted.decision_function(table.matrix[folds == fold])
    return evaluation.performance("Baseline", scores, table.labels)


def classify(name: str, samples: list[Sample]) -> None:
    table = Table.of(samples)
    print(f"\n{name}: TP, FP, F-measure, accuracy, TP at 0.4% FP")
    for each in [baseline(table), *evaluation.evaluate(table)]:
        figures = each.tp, each.fp, each.f1, each.accuracy, each.tp_at_fp_0_4
        print(f"  {each.name:20}", *(f"{figure:.3f}" for figure in figures))


def without_blank_headers(sample: Sample) -> Sample:
    return replace(sample, headers=Headers(pair for pair in sample.headers if pair[1].strip()))


def train_and_judge(data: Path, pages: list[Exchange]) -> None:
    with tempfile.TemporaryDirectory() as folder, session(Home.at(Path(folder))) as backtrail:
        for name in SPAM_SETS:
            backtrail.get(Spam).add_samples(data / name)
        backtrail.get(Spam).learn()
        blocked = sum(
            bool(backtrail.get(Spam).check(p.url, p.ip, p.response_headers)) for p in pages
        )
        flagged = sum(backtrail.get(Spam).gate().suspects(p.ip, p.response_headers) for p in pages)
    print(f"\nTrained on both: of {len(pages)} real pages, {blocked} blocked and {flagged} flagged")


def time_decisions(spam: list[Sample], pages: list[Exchange]) -> None:
    """The models learn from these pages too, so that they look at all their headers."""
    table = Table.of(spam + [Sample.of(page, n % 2 == 0) for n, page in enumerate(pages)])
    table = table.best(evaluation.FEATURES)
    blocklist, _ = read_blocklist("", "\n".join(f"host{n}.example" for n in range(100_000)))
    print("\nA decision on those pages, with a mark and a blocklist: median, 99th percentile")
    for name, learn in CLASSIFIERS.items():
        model = Model(learn(table), 0, ModelStats(name, 0, 0, 0, 0, blocks=True))
        gate, seconds = SpamGate({"spam.example": True}, (blocklist,), model), []
        for page in pages * 5:
            start = time.thread_time()
            gate.refusal(page.url, page.ip, page.response_headers)
            seconds.append(time.thread_time() - start)
        cuts = statistics.quantiles(seconds, n=100)
        print(f"  {name:20} {cuts[49] * 1e3:.3f} ms {cuts[98] * 1e3:.3f} ms")


def look_for_evidence(path: Path) -> None:
    accused, seconds = [], []
    for page in pages_in(path):
        try:
            content_type = page.response_headers.get("content-type")
            rendition = parse_page(page.url, content_type, decoded_body(page))
        except BacktrailError:
            continue
        start = time.thread_time()
        if evidence := evidence_against(page.url, rendition):
            accused.append(f"    {page.url}: {evidence}")
        seconds.append(time.thread_time() - start)
    mean = statistics.mean(seconds) * 1e3
    print(f"{path.name}: {len(accused)} of {len(seconds)}, {mean:.1f} ms each", *accused, sep="\n")


def main(data: Path) -> None:
    trieste, urcuqui = (read_samples(data / name) for name in SPAM_SETS)
    classify("Trieste", trieste)
    classify("Trieste without its blank headers", list(map(without_blank_headers, trieste)))
    classify("Urcuqui", urcuqui)
    pages = [replace(page, body=b"") for page in pages_in(data / "news.warc.gz", data / "archives")]
    train_and_judge(data, pages)
    time_decisions(trieste + urcuqui, pages)
    for name in ORDINARY_SETS if "--evidence" in sys.argv else ():
        look_for_evidence(data / f"{name}.warc.gz")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
