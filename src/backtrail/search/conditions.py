"""Which entries are wanted, in a form that each back end translates into its own queries."""

from dataclasses import dataclass
from typing import Literal

TextField = Literal["words", "title", "terms", "keys"]
NumberField = Literal["id", "times", "newest", "oldest"]


@dataclass(frozen=True, slots=True)
class Has:
    """The field has any of these tokens."""

    field: TextField
    tokens: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class HasPhrase:
    field: TextField
    tokens: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class HasPrefix:
    field: TextField
    prefix: str


@dataclass(frozen=True, slots=True)
class Between:
    """The field lies in a range. Both ends are included."""

    field: NumberField
    low: int
    high: int


@dataclass(frozen=True, slots=True)
class AnyOf:
    conditions: tuple["Condition", ...]
    at_least: int = 1


@dataclass(frozen=True, slots=True)
class AllOf:
    conditions: tuple["Condition", ...]
    excluded: tuple["Condition", ...] = ()


Condition = Has | HasPhrase | HasPrefix | Between | AnyOf | AllOf

EVERYTHING = AllOf(())
NOTHING = AnyOf(())


def all_of(*conditions: Condition, excluded: tuple[Condition, ...] = ()) -> Condition:
    """The conjunction of conditions, without the needless nesting that would slow an engine."""
    required: list[Condition] = []
    for condition in conditions:
        if isinstance(condition, AllOf):
            required += condition.conditions
            excluded += condition.excluded
        else:
            required.append(condition)
    excluded = tuple(each for each in excluded if each != NOTHING)
    return required[0] if len(required) == 1 and not excluded else AllOf(tuple(required), excluded)


def any_of(*conditions: Condition) -> Condition:
    possible = tuple(each for each in conditions if each != NOTHING)
    return possible[0] if len(possible) == 1 else AnyOf(possible)
