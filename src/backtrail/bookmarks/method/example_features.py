"""What is learned from one example: all that finding needs, so its page is not read again."""

import json
from dataclasses import asdict, dataclass
from typing import NamedTuple

import msgspec

from backtrail.errors import NewerFormatError

MIN_CONFIDENCE = 0.6  # a match with less confidence is only a guess
_VERSION = 1


class Gaps(NamedTuple):
    """The names of an example's selected, enclosing and skipped elements; empty with no gaps."""

    selected: list[list[str]]
    holding: list[list[str]]
    skipped: list[list[str]]


@dataclass(frozen=True, slots=True)
class ExampleFeatures:
    """Everything that matching needs to know of one example."""

    url: str
    selector: str  # as the user wrote it; empty if it only counts elements
    span: tuple[int, int]
    title: str  # the heading that it begins with or follows
    title_is_inside: bool
    other_titles: list[str]  # of the other parts of its page
    shape: dict[str, float]  # its size, and its share of pictures, menus and so on
    typical_link: tuple[float, float, float, float, float, float]
    place: tuple[float, float, float]  # the share of text before it; like links before and after
    names: dict[str, float]  # of its outermost elements, the rarer the heavier
    hints: dict[str, float]  # the words within those
    own_names: list[str]  # those that nothing else on its page has
    contents: dict[str, dict[str, tuple[float, float]]]  # by kind: each token's share and rarity
    template: list[str]  # the commonest classes on its page
    gaps: Gaps
    is_drawn: bool = False  # by scripts, so that only a browser can fetch it

    def to_json(self) -> str:
        return json.dumps({"version": _VERSION, **asdict(self)})

    @classmethod
    def from_json(cls, text: str) -> "ExampleFeatures":
        fields = json.loads(text)
        if (version := fields.pop("version", 1)) > _VERSION:  # release 0.1.0 wrote none
            raise NewerFormatError.of("A bookmark's example", version)
        return msgspec.convert(fields, cls)
