from contextlib import closing
from datetime import UTC, datetime
from itertools import groupby

from backtrail.capture.importers.history import history_visit
from backtrail.store.archive import Archive, identified
from backtrail.store.exchange import Source
from tests.support.exchanges import at, page


def test_imports_are_read_in_order_of_arrival_but_rendered_newest_first(tmp_path):
    with closing(Archive(tmp_path, b"key", writable=True)) as archive:
        middle, old, new = (
            archive.add(
                page(f"https://a.test/{time}", "text", time=time, source=Source.IMPORTED)
            ).id
            for time in (2, 1, 3)
        )
        archive.tasks.add("layout", [middle, old, new])
        assert archive.tasks.next("words", 3) == [middle, old, new]
        assert archive.tasks.next("layout", 3) == [new, middle, old]


def test_a_batch_is_read_in_its_own_order(tmp_path):
    urls = (f"https://a.test/{number}" for number in range(9))
    pages = [identified(page(url, url, source=Source.IMPORTED)) for url in urls]
    with closing(Archive(tmp_path, b"key", writable=True)) as archive:
        archive.add_all((each, b"") for each in pages)
        ids = [each.id for each in pages]
        assert archive.tasks.next("words", 9) == ids
        assert archive.tasks.last_done("words", at(-1), at(1)) is None
        archive.tasks.finish("words", ids[:1])
        assert archive.tasks.last_done("words", at(-1), at(1)) == at(0)


def test_history_is_read_last_and_page_by_page(tmp_path):
    with closing(Archive(tmp_path, b"key", writable=True)) as archive:
        for second in range(12):
            time = datetime(2020, 1, 1, second=second, tzinfo=UTC)
            archive.add(history_visit(f"https://a.test/{second % 4}", time, "Title"))
        imported = archive.add(page("https://b.test/", "text", source=Source.IMPORTED))
        first, *lines = map(archive.catalog.visit, archive.tasks.next("words", 20))
        assert first.id == imported.id
        assert [len(list(same)) for _, same in groupby(line.page for line in lines)] == [3] * 4


def test_the_oldest_are_taken_without_reading_the_queue(tmp_path):
    with closing(Archive(tmp_path, b"key", writable=True)) as archive:
        tasks, steps = archive.tasks, []
        ids = [archive.add(page(f"https://a.test/{n}", "text", time=-n)).id for n in range(200)]
        tasks.add("trails", ids)
        archive.database._connection.set_progress_handler(lambda: steps.append(1), 1)
        taken = tasks.take_oldest("trails", 2)
        assert set(taken) == set(ids[-2:]) and len(steps) < 2 * len(ids)
        tasks.add("trails", [ids[-1]])  # queued again meanwhile, so it stays
        tasks.finish_taken("trails", taken)
        assert set(tasks.take_oldest("trails", 2)) == {ids[-1], ids[-3]}
