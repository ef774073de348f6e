from contextlib import closing

from hypothesis import given
from hypothesis import strategies as st

from backtrail.page.model import Block, Box, Rendition, Role
from backtrail.store.derived import DerivedStore
from backtrail.store.renditions import Renditions
from backtrail.store.schema import CATALOG
from tests.support.service import traces

PIXELS = st.integers(0, 2**26)
BLOCKS = st.builds(
    Block,
    st.text(),
    st.sampled_from(Role),
    st.integers(0, 1000).map(lambda share: round(share / 1000, 3)),
    st.none() | st.builds(Box, PIXELS, PIXELS, PIXELS, PIXELS),
    st.floats(0, 3),
)
RENDITIONS = st.builds(
    Rendition,
    title=st.text(),
    blocks=st.lists(BLOCKS).map(tuple),
    kind=st.sampled_from(["parsed", "rendered", "seen"]),
    language=st.sampled_from(["", "de"]),
    next_url=st.none() | st.text(),
    frames=st.lists(st.text()).map(tuple),
    is_redirect=st.booleans(),
)


def test_a_rendition_comes_back_as_it_was_put(tmp_path):
    with closing(DerivedStore(tmp_path / "renditions.sqlite", CATALOG)) as database:
        renditions = Renditions(database)
        assert (renditions.get("version"), renditions.texts(["version"])) == (None, {})

        @given(RENDITIONS)
        def check(rendition):
            renditions.put_all({"version": rendition})
            assert renditions.get("version") == rendition
            assert renditions.texts(["version", "other"]) == {"version": rendition.texts}

        check()


def test_a_scrub_rewrites_only_the_file_that_lost_a_row(tmp_path, monkeypatch):
    monkeypatch.setattr("backtrail.store.renditions._RENDITIONS_A_FILE", 2)
    with closing(DerivedStore(tmp_path / "catalog.sqlite", CATALOG)) as database:
        with closing(Renditions(database)) as renditions:
            for number in range(40):
                renditions.put_all({f"v{number}": Rendition(f"title{number}x", ())})
            renditions.put_thumbnail("v7", b"picture7x")
        before = {path: path.read_bytes() for path in tmp_path.glob("renditions/*")}
        with closing(Renditions(database)) as renditions:
            renditions.remove(["v7"])
            renditions.scrub()
            assert traces(tmp_path, "title7x", "picture7x") == []
            assert renditions.titles(["v7", "v8", "v30"]) == {"v8": "title8x", "v30": "title30x"}
    assert len(before) == 21
    assert sum(path.read_bytes() != data for path, data in before.items()) == 1
