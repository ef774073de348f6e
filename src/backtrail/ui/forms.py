"""What one page leaves for the next: notices, refusals, and what was typed into a form."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field

_DRAFT_SECONDS = 600


@dataclass(slots=True)
class Refusal:
    """A form that was refused: what was typed into it, and the error."""

    action: str  # the path that the form was sent to
    typed: Mapping[str, str]
    message: str
    field: str = ""  # without one, it is shown at the first field that was filled in
    status: int = 400
    is_shown: bool = False


@dataclass(slots=True)
class Flash:
    """Notices, a refusal and drafts, kept in memory for one browser until its next page."""

    notices: list[str] = field(default_factory=list)
    refusal: Refusal | None = None
    question: tuple[str, str, dict[str, object]] | None = None  # its token, template and context
    _drafts: dict[str, tuple[float, Mapping[str, str]]] = field(default_factory=dict)

    def clear(self) -> None:
        self.question = self.refusal = None
        self._drafts.clear()

    def keep_draft(self, action: str, typed: Mapping[str, str]) -> None:
        """Keep what was typed into a form, for a person who comes back from its preview."""
        self._drafts[action] = time.monotonic() + _DRAFT_SECONDS, typed

    def take_draft(self, action: str) -> Mapping[str, str]:
        deadline, typed = self._drafts.pop(action, (0, {}))
        return typed if time.monotonic() < deadline else {}


@dataclass(frozen=True, slots=True)
class FormState:
    """What a template needs to show a form again. See the `field` macro in components.html."""

    typed: Mapping[str, str]
    refusal: Refusal | None = None

    def value(self, name: str, default: object = "") -> object:
        return self.typed.get(name, default)

    def problem(self, name: str = "") -> str:
        """The refusal's message, if this field is the one to show it.

        Without a name, it is given if no field has shown it yet.
        """
        refusal = self.refusal
        if refusal is None or refusal.is_shown:
            return ""
        is_blank = not any(self.typed.values())
        is_likely = name in self.typed and (bool(self.typed[name]) or is_blank)
        refusal.is_shown = not name or (refusal.field == name if refusal.field else is_likely)
        return refusal.message if refusal.is_shown else ""
