import pytest

from backtrail.service.amounts import format_size, parse_size


@pytest.mark.parametrize(
    ("size", "text"),
    [(0, "0 B"), (999, "999 B"), (1500, "1.5 kB"), (999_999, "1.0 MB"), (10**15, "1000.0 TB")],
)
def test_a_size_is_written_in_the_unit_that_fits(size, text):
    assert format_size(size) == text


@pytest.mark.parametrize(
    ("text", "size"), [("50GB", 50 * 10**9), ("1,5 tb", 15 * 10**11), ("512 MiB", 2**29)]
)
def test_a_size_is_read_as_people_type_it(text, size):
    assert parse_size(text) == size
