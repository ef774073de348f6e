import tantivy

from backtrail.search.tantivy_part import Part
from backtrail.search.tantivy_queries import SCHEMA


def test_a_deletion_that_a_crash_cut_short_can_be_repeated(tmp_path):
    documents = [tantivy.Document.from_dict({"id": number}, SCHEMA) for number in (1, 2)]
    Part(tmp_path).write(documents, [])
    before = (tmp_path / "meta.json").read_bytes()
    Part(tmp_path).write([], [1])
    (tmp_path / "meta.json").write_bytes(before)  # its files are written, its commit is not

    part = Part(tmp_path)
    part.write([], [1])
    part.publish()
    assert part.searcher.num_docs == 1
