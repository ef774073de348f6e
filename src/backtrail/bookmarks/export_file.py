"""Bookmarks as a JSON file. It holds what was learned, so they work without the examples' pages."""

import json
from dataclasses import asdict
from itertools import chain
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    ConfigDict,
    StringConstraints,
    ValidationError,
)

from backtrail.bookmarks.interface import Example
from backtrail.bookmarks.method.example_features import ExampleFeatures
from backtrail.bookmarks.method.tree import Tree
from backtrail.bookmarks.store import BookmarkStore
from backtrail.capture.importers.messages import checked_time
from backtrail.errors import BacktrailError
from backtrail.page.parsed import ParsedPage
from backtrail.page.urls import page_key, typed_url
from backtrail.store.exclusions import Exclusions

_Url = Annotated[str, AfterValidator(typed_url)]
_LARGEST = 10**9


def _in_range(features: ExampleFeatures) -> ExampleFeatures:
    """Refuse features with numbers out of range, which would make every score NaN."""
    weights = (each.values() for each in (features.shape, features.names, features.hints))
    pairs = (pair for tokens in features.contents.values() for pair in tokens.values())
    numbers = chain(features.span, features.typical_link, features.place, *weights, *pairs)
    if not all(0 <= number <= _LARGEST for number in numbers):
        raise ValueError("a number is out of range")
    return features


class _Example(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    visit: Annotated[str, StringConstraints(pattern="^[0-9a-f]{32}$")]
    url: _Url
    time: Annotated[AwareDatetime, AfterValidator(checked_time)]
    selector: str
    is_mistake: bool
    sketch: Annotated[ExampleFeatures, AfterValidator(_in_range)]


class _Bookmark(BaseModel):
    name: str
    sites: list[_Url]
    examples: list[_Example]


class _File(BaseModel):
    backtrail_bookmarks: Literal[1]
    bookmarks: list[_Bookmark]


def export_json(store: BookmarkStore) -> str:
    """All bookmarks as JSON, without the feed addresses and schedules.

    A file must not open a feed or start any fetching.
    """
    with store.transaction():
        bookmarks = [
            _Bookmark(
                name=bookmark.name,
                sites=[site.url for site in bookmark.sites],
                examples=[
                    _Example(**asdict(each), sketch=features)
                    for each in bookmark.examples
                    if (features := store.features(each))
                ],
            )
            for bookmark in store.all()
        ]
    file = _File(backtrail_bookmarks=1, bookmarks=bookmarks)
    return file.model_dump_json(indent=1, ensure_ascii=True) + "\n"


def merge(data: bytes, store: BookmarkStore, exclusions: Exclusions) -> list[str]:
    """Import an export in one transaction, skipping examples that are known or forgotten."""
    incoming = _read(data).bookmarks
    with store.transaction():
        for each in incoming:
            bookmark = store.named_or_new(each.name)
            known = {(example.visit, example.selector) for example in bookmark.examples}
            forgotten = set()
            for new in each.examples:
                if exclusions.is_forgotten(new.url, new.time):
                    forgotten.add(page_key(new.url))
                elif (new.visit, new.selector) not in known:
                    example = Example(0, new.visit, new.url, new.time, new.selector, new.is_mistake)
                    store.add_example(bookmark, example, new.sketch)
            for url in each.sites:
                if page_key(url) not in forgotten:
                    store.follow(bookmark, url, url)
    return [each.name for each in incoming]


def _read(data: bytes) -> _File:
    try:
        file = _File.model_validate(json.loads(data))
        blank = Tree(ParsedPage("https://example.org/", ""))
        for example in (each for bookmark in file.bookmarks for each in bookmark.examples):
            blank.select(example.selector)
            blank.select(example.sketch.selector or "*")
    except ValidationError as error:
        fault = error.errors()[0]
        reason = f"{'.'.join(map(str, fault['loc'])) or 'the file'}: {fault['msg']}."
    except json.JSONDecodeError as error:
        reason = f"it is not JSON at line {error.lineno}."
    except (ValueError, RecursionError):
        reason = "it is not JSON."
    except BacktrailError as error:
        reason = str(error)
    else:
        return file
    raise BacktrailError(f"This is no export of Backtrail's bookmarks: {reason}")
