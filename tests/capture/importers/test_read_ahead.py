"""Workers and batches must change nothing of what an import stores."""

import random
import threading

import pytest

from backtrail.capture.importers import read_ahead
from backtrail.capture.importers.run import ImportRun
from backtrail.capture.importers.service import Importer
from backtrail.errors import BacktrailError
from backtrail.ingest import intake
from backtrail.ingest.preparation import Prepared
from backtrail.ingest.worker import Worker, WorkerLostError
from tests.support.service import make_home, opened
from tests.support.warcs import gzipped, names, read, record, response

BANK = """<title>Online banking</title><a href=/out>Sign out</a>
          <p>Balance<p>Account number<p>Transactions<p>Transfers<p>Statements"""


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(read_ahead, "_CHUNK_ITEMS", 5)


def crawl(seed, count=150):
    """Pages that show secrets, repeat earlier ones, mark their host, and link to each other."""
    chance, secrets, urls, records = random.Random(seed), ["none"], ["https://a.example/"], []
    for number in range(count):
        host = chance.choice(["a.example", "www.a.example", "b.example", "c.example"])
        new, old = chance.randbytes(12).hex(), chance.choice(secrets[-6:])
        header, body = chance.choice(
            [
                (f"Set-Cookie: session={new}", "<p>Welcome"),
                ("X-Note: none", f'<input type=hidden name=csrf_token value="{new}">'),
                ("X-Note: none", f'<p data-state="{old}">Again'),
                (f"X-Note: {old}", "<p>In a header"),
                ("X-Note: none", f"<p>Plain {number}"),
            ]
        )
        if host == "c.example" and number > count // 2:
            body = chance.choice([BANK, body])
        url = f"https://{host}/{chance.choice([number, number, f'{number}/{old}', 'login'])}"
        date = f"2020-01-02T03:{number // 60:02}:{number % 60:02}Z"
        head = f"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n{header}\r\n\r\n"
        request = f"GET / HTTP/1.1\r\nReferer: {chance.choice(urls[-3:])}\r\n\r\n"
        records.append(record("response", url, (head + body).encode(), Date=date))
        records.append(record("request", url, request.encode(), Date=date))
        secrets.append(new)
        urls.append(url)
    return gzipped(*records)


def stored(backtrail):
    return list(map(backtrail.archive.read_stored, backtrail.archive.records.entered_after(0)))


def test_it_stores_what_admitting_one_by_one_would(backtrail, tmp_path, monkeypatch):
    exchanges, _ = read(path := tmp_path / "crawl.warc.gz", crawl(seed=1))
    with opened(make_home(tmp_path / "other")) as other:
        reasons = [other.intake.admit(exchange).dropped for exchange in exchanges]
        expected = stored(other)
    redaction_of, taken = Prepared.redaction_of, []
    monkeypatch.setattr(
        Prepared, "redaction_of", lambda *a: taken.append(redaction_of(*a)) or taken[-1]
    )
    report = backtrail.get(Importer).import_files([path])
    assert stored(backtrail) == expected
    assert sorted(report.dropped.elements()) == sorted(filter(None, reasons))
    assert len(report.dropped) > 1 and report.records == len(expected)
    assert 0 < taken.count(None) < len(taken) / 2  # those with a secret from just before


@pytest.fixture
def pages(tmp_path):
    (path := tmp_path / "pages.warc.gz").write_bytes(
        gzipped(*(response(number, b"<p>Page %d" % number) for number in range(23)))
    )
    return path


def test_a_lost_worker_costs_no_record(backtrail, pages, monkeypatch):
    call = Worker.call

    def failing(worker, function, *args):
        if function is intake.prepare_all:
            raise WorkerLostError("It crashed.")
        return call(worker, function, *args)

    monkeypatch.setattr(Worker, "call", failing)
    assert backtrail.get(Importer).import_files([pages]).visits == 23


def test_a_batch_that_fails_leaves_nothing_in_the_files(backtrail, pages, monkeypatch):
    records, run = backtrail.archive.records, ImportRun(backtrail)
    enter = records._enter_capture

    def failing(exchange, location):
        row = enter(exchange, location)
        if exchange.url.endswith("/7"):
            raise BacktrailError("No room.")
        return row

    with monkeypatch.context() as patch, pytest.raises(BacktrailError, match="No room"):
        patch.setattr(records, "_enter_capture", failing)
        run.import_files([pages], lambda _: None)
    (file,) = backtrail.archive.files.folder.iterdir()
    assert names(read(file)[0]) == names(stored(backtrail)) == list("01234")
    assert (run.report.records, run.report.visits) == (5, 5)
    assert not any(thread.name.startswith("reading") for thread in threading.enumerate())
    report = backtrail.get(Importer).import_files([pages])
    assert (report.known, report.visits) == (5, 18)


def test_an_import_can_be_stopped_after_any_batch(backtrail, pages, monkeypatch):
    monkeypatch.setattr("backtrail.capture.importers.run._PROGRESS_SECONDS", -1)
    run = ImportRun(backtrail)
    with pytest.raises(ZeroDivisionError):
        run.import_files([pages], lambda _: 1 / 0)
    assert run.report.visits == backtrail.archive.catalog.count_visits() == 5
