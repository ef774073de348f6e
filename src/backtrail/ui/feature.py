"""What a feature gives the app, and how its commands reach its services."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeVar

from typer import Typer

from backtrail.store.migrations import Schema

if TYPE_CHECKING:
    from fastapi import APIRouter

    from backtrail.core import Core

T = TypeVar("T")


class Interface(Protocol):
    """The base of what a service offers to commands, which may run in another process.

    Only methods that an interface declares can be called from there. Their arguments and results
    travel as JSON, checked against their annotations. An `on_progress` is called back.
    """


class Session(Protocol):
    """An open home: in this process, or in the one that holds its lock."""

    @property
    def is_remote(self) -> bool: ...

    def get(self, kind: type[T]) -> T:
        """The service behind an interface."""


class Link(NamedTuple):
    position: int  # among those of all features
    label: str
    path: str


@dataclass(frozen=True, slots=True)
class Feature:
    """Commands load this, so `open` and `routers` import what they need themselves.

    The package's `templates/` are named `<its last name>/<file>`, and its `static/` is served
    under /static. A service that is a `Stage`, a `Forgetter` or an `Activity` is run as such.
    """

    package: str
    open: Callable[["Core"], None] = lambda _: None  # adds its services
    routers: Callable[[], Sequence["APIRouter"]] = tuple
    commands: Sequence[Typer] = ()
    schemas: Sequence[Schema] = ()  # of its tables in the settings
    navigation: Sequence[Link] = ()
    settings: Sequence[Link] = ()  # under "More". Their templates extend settings.html.

    @property
    def name(self) -> str:
        return self.package.rpartition(".")[2]

    def has_folder(self, name: str) -> bool:
        return (files(self.package) / name).is_dir()
