"""What a feature gives the app, and how its commands reach its services."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeVar

if TYPE_CHECKING:
    from backtrail.core import Core
    from backtrail.store.migrations import Schema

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
    """An entry in the app's navigation."""

    position: int  # among those of all features
    label: str
    path: str


@dataclass(frozen=True, slots=True)
class Feature:
    """What a package adds to the app, beyond what is found by name.

    Its `commands.py` joins the command line, its `templates/` are named `<its last name>/<file>`,
    and its `static/` is served under /static. A service that is a `Stage`, a `Forgetter` or an
    `Activity` is run as such.
    """

    services: Sequence[Callable[["Core"], object]] = ()  # made in this order, and added to the core
    routes: Sequence[str] = ()  # its modules with a `router`, which only the web app imports
    schemas: Sequence["Schema"] = ()  # of its tables in the settings
    navigation: Sequence[Link] = ()
    settings: Sequence[Link] = ()  # under "More". Their templates extend settings.html.
    package: str = ""  # filled in by the list of features

    @property
    def name(self) -> str:
        return self.package.rpartition(".")[2]

    def has_folder(self, name: str) -> bool:
        return (files(self.package) / name).is_dir()
