import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backtrail.errors import BacktrailError, UsageError
from backtrail.spam.samples import Sample, read_samples
from backtrail.store.exchange import Headers
from tests.support.exchanges import page, part
from tests.support.service import write_warc

ROW = {"host": "a.example", "ip": "192.0.2.1", "headers": {"Server": "x"}, "spam": True}
LINE = json.dumps(ROW)
SAMPLE = Sample("a.example", "192.0.2.1", Headers([("Server", "x")]), True)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("samples") / "rows.jsonl"

    def read(data):
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return read_samples(path)

    return read


@pytest.mark.parametrize(
    "data",
    [
        f"\r\n{LINE}\r\n\r\n".encode("utf-8-sig"),
        LINE.encode("utf-16"),
        json.dumps([ROW], indent=2),
        json.dumps(ROW | {"host": " A.example ", "spam": "TRUE", "headers": [["Server", "x"]]}),
        json.dumps(ROW | {"spam": 1, "headers": {"Server": ["x"], "Via": None}}),
        json.dumps(ROW | {"headers": {"Server": "x", "Set-Cookie": "session=secret"}}),
    ],
)
def test_rows_as_they_are_saved(read, data):
    assert read(data) == [SAMPLE]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{oops", "it is not JSON"),
        ('{"a":' * 100_000, "it is not JSON"),
        (json.dumps(ROW | {"spam": "maybe"}), '"spam" is neither'),
        (json.dumps(ROW | {"host": None}), '"host" is missing'),
        (json.dumps(ROW | {"headers": "Server: x"}), '"headers" is missing'),
    ],
    ids=range(5),
)
def test_a_bad_row_is_named(read, line, cause):
    with pytest.raises(BacktrailError, match=f"rows.jsonl, line 2: {cause}"):
        read(f"{LINE}\n{line}\n")


@given(st.dictionaries(st.text(), st.none() | st.integers() | st.text() | st.lists(st.text())))
def test_any_headers_are_read_as_bytes(read, headers):
    (sample,) = read(json.dumps(ROW | {"headers": headers}))
    assert all(max(name + value, default="") <= "\xff" for name, value in sample.headers)


def test_the_pages_of_an_archive_get_the_label_given(tmp_path):
    url = "https://a.example/"
    path = write_warc(tmp_path / "a.warc.gz", page(url, "Buy"), part(f"{url}i.png", b"x", url))
    assert [(s.host, s.is_spam) for s in read_samples(path, True)] == [("a.example", True)]
    with pytest.raises(UsageError, match="--spam or --legitimate"):
        read_samples(path)
