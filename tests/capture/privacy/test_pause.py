import pytest

from backtrail.capture.privacy.pause import parse_duration
from backtrail.errors import UsageError


@pytest.mark.parametrize("text", ["90m", "1h30m", "1.5 Hours", "1,5h", " 1 hour and 30 minutes "])
def test_durations(text):
    assert parse_duration(text).total_seconds() == 5400


@pytest.mark.parametrize("text", ["", "30", "0m", "-1h", "soon", "1 month", "999999w"])
def test_what_is_no_duration(text):
    with pytest.raises(UsageError, match="Try 30m"):
        parse_duration(text)
