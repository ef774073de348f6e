from contextlib import closing

from backtrail.store.archive import Archive
from backtrail.store.exchange import Source
from tests.support.exchanges import page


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
