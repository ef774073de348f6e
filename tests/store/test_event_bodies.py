import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backtrail.capture.importers.history import history_visit
from backtrail.errors import NewerFormatError
from backtrail.store.archive import identified
from tests.support.exchanges import NOON, note

URL = "https://example.test/a"


@given(st.dictionaries(st.text(), st.integers()), st.sampled_from([None, 2]))
def test_a_body_gains_a_version_and_keeps_the_rest(body, indent):
    stored = identified(note(URL, json.dumps(body, indent=indent), "click"))
    assert json.loads(stored.body) == {"version": 1} | body


def test_an_event_has_the_id_that_the_first_release_gave_it():
    stored = identified(history_visit(URL, NOON, "A page"))
    assert json.loads(stored.body) == {"version": 1, "title": "A page"}
    assert stored.id == "4a539606bde94cdc8d64eeaf59dd03ad"


def test_an_exported_event_of_the_first_release_stays_as_it_is():
    exported = replace(note(URL, '{"title": "A page"}', "history"), id="0" * 32)
    assert identified(exported) == exported


def test_a_newer_body_is_refused():
    with pytest.raises(NewerFormatError):
        identified(replace(note(URL, '{"version": 2}', "click"), id="0" * 32))
