from contextlib import suppress
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backtrail.errors import UsageError
from backtrail.ui.times import parse_period, parse_time

NOW = datetime(2026, 3, 31, 12, tzinfo=ZoneInfo("Europe/Berlin"))  # a Tuesday, in summer time


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2026-01-14", "2026-01-13T23:00"),
        (" 2026/1/14\n", "2026-01-13T23:00"),
        ("20260114", "2026-01-13T23:00"),
        ("2025-07", "2025-06-30T22:00"),
        ("2025", "2024-12-31T23:00"),
        ("2026-01-14 15:30", "2026-01-14T14:30"),
        ("2026-01-14T15:30:00Z", "2026-01-14T15:30"),
        ("2026-01-14 15:30 UTC", "2026-01-14T15:30"),
        ("2026-01-14T15:30:00-05:00", "2026-01-14T20:30"),
        ("2026-01-14T15:30:00 02:00", "2026-01-14T13:30"),
        ("20260114153000", "2026-01-14T15:30"),
        ("9:15", "2026-03-31T07:15"),
        ("yesterday 15:00", "2026-03-30T13:00"),
        ("Yesterday at 3 pm", "2026-03-30T13:00"),
        ("12:30am on friday", "2026-03-26T23:30"),
        ("3 March 9:05", "2026-03-03T08:05"),
        ("2 days ago 9:00", "2026-03-29T07:00"),
        ("now", "2026-03-31T10:00"),
        ("Today", "2026-03-30T22:00"),
        ("yesterday", "2026-03-29T22:00"),
        ("last week", "2026-03-24T11:00"),
        ("last-week", "2026-03-24T11:00"),
        ("last month", "2026-02-28T11:00"),
        ("past 2 hours", "2026-03-31T08:00"),
        ("two days ago", "2026-03-29T10:00"),
        ("an hour ago", "2026-03-31T09:00"),
        ("2d", "2026-03-29T10:00"),
        ("this week", "2026-03-29T22:00"),
        ("this year", "2025-12-31T23:00"),
        ("friday", "2026-03-26T23:00"),
        ("last tuesday", "2026-03-23T23:00"),
        ("december", "2025-11-30T23:00"),
        ("March 3, 2024", "2024-03-02T23:00"),
        ("3rd Mar 2024", "2024-03-02T23:00"),
    ],
)
def test_reads_what_people_type(text, expected):
    assert parse_time(text, now=NOW) == datetime.fromisoformat(f"{expected}Z")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2026-01-14", "2026-01-14T22:59:59.999999"),
        ("2024-02", "2024-02-29T22:59:59.999999"),
        ("yesterday", "2026-03-30T21:59:59.999999"),
        ("2026-01-14T15:30Z", "2026-01-14T15:30:59.999999"),
        ("2026-01-14T15:30:20+01:00", "2026-01-14T14:30:20.999999"),
        ("2026-01-14T15:30:20.5Z", "2026-01-14T15:30:20.5"),
        ("11:30", "2026-03-31T09:30:59.999999"),
        ("last week", "2026-03-29T21:59:59.999999"),
        ("2 hours ago", "2026-03-31T08:00"),
    ],
)
def test_an_end_includes_the_whole_period(text, expected):
    assert parse_time(text, end=True, now=NOW) == datetime.fromisoformat(f"{expected}Z")


@pytest.mark.parametrize(
    ("since", "until", "start", "after"),
    [
        ("last week", "last week", "2026-03-22T23:00", "2026-03-29T22:00"),
        ("last month", "last month", "2026-01-31T23:00", "2026-02-28T23:00"),
        ("last month", "last week", "2026-01-31T23:00", "2026-03-29T22:00"),
        ("3 days ago", "3 days ago", "2026-03-27T23:00", "2026-03-28T23:00"),
        ("yesterday 15:00", "15:30", "2026-03-30T13:00", "2026-03-30T13:31"),
        ("yesterday 23:00", "1:00", "2026-03-30T21:00", "2026-03-30T23:01"),
        ("9:00", "10 am", "2026-03-31T07:00", "2026-03-31T08:01"),
    ],
)
def test_the_two_ends_are_read_together(since, until, start, after):
    first, last = parse_period(since, until, now=NOW)
    assert first == datetime.fromisoformat(f"{start}Z")
    assert last + timedelta(microseconds=1) == datetime.fromisoformat(f"{after}Z")


@pytest.mark.parametrize(
    "text",
    ["", "25:00", "march 9:00", "soon", "2026-02-30", "2026-00", "03/04/2026", "99999 years"],
)
def test_refuses_nonsense_and_ambiguity(text):
    with pytest.raises(UsageError, match="Cannot read"):
        parse_time(text, now=NOW)


@given(st.text() | st.from_regex(r"[0-9]{4}(-[0-9]{2}){0,2}", fullmatch=True), st.booleans())
def test_any_text_is_a_time_or_a_usage_error(text, end):
    with suppress(UsageError):
        assert parse_time(text, end=end).tzinfo is UTC
