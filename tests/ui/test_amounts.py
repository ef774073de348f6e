import pytest

from backtrail.errors import UsageError
from backtrail.ui.amounts import format_size, parse_duration, parse_size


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


@pytest.mark.parametrize("text", ["90m", "1h30m", "1.5 Hours", "1,5h", " 1 hour and 30 minutes "])
def test_durations(text):
    assert parse_duration(text).total_seconds() == 5400


@pytest.mark.parametrize(
    ("text", "minutes"),
    [
        *{"30": 30, "an hour": 60, "half an hour": 30, "For two hours.": 120, "1:30": 90}.items(),
        *{"1h30": 90, "an hour and a half": 90, "one and a half hours": 90, "a day": 1440}.items(),
    ],
)
def test_durations_in_words(text, minutes):
    assert parse_duration(text).total_seconds() == minutes * 60


@pytest.mark.parametrize("text", ["", "0", "0m", "-1h", "soon", "1 month", "999999w"])
def test_what_is_no_duration(text):
    with pytest.raises(UsageError, match="Try 30m"):
        parse_duration(text)
