import threading

from backtrail.search import tantivy_backend, trimming


def test_memory_is_released_after_searches_and_the_index_goes_on(
    backtrail, new_library, monkeypatch
):
    monkeypatch.setattr(tantivy_backend, "INBOX_SIZE", 1)
    monkeypatch.setattr(trimming, "_QUIET_SECONDS", 0.01)
    library, released = new_library(None), threading.Event()
    first = library.add("a.test/", "copper kettle")

    def release(original=library.engine.release_memory):
        original()
        released.set()

    monkeypatch.setattr(library.engine, "release_memory", release)
    with trimming.MemoryTrimmer(backtrail, library.engine).running():
        assert not released.wait(0.1)
        assert library.find("kettle") == ["a.test/"]
        assert released.wait(60)
    assert library.find("kettle") == ["a.test/"]
    library.add("b.test/", "tin kettle")
    library.erase([first.id], [first.page])
    assert library.find("kettle") == ["b.test/"]
