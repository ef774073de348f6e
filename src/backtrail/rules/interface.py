"""What commands can ask of the rules and the pause."""

from datetime import datetime
from typing import Protocol

from backtrail.forget.interface import Preview
from backtrail.ingest.privacy.rules import Action, Rule
from backtrail.ingest.privacy.skips import Skip
from backtrail.ui.feature import Interface


class RulesInterface(Interface, Protocol):
    def all(self) -> list[Rule]: ...

    def marks(self) -> list[Skip]:
        """The hosts that are skipped because a page showed them to be a bank or the like."""

    def add(self, pattern: str, action: Action) -> Rule: ...

    def remove(self, pattern: str) -> Rule: ...

    def preview_erasing(self, rule: Rule) -> Preview:
        """What the archive and the features hold that `rule` now decides on."""

    def restore_defaults(self) -> None: ...

    def why(self, url: str) -> tuple[Action, str]:
        """What would become of an address, and the reason."""

    def pause(self, until: datetime | None = None) -> None: ...

    def resume(self) -> None: ...


def still_skipped(rules: RulesInterface, removed: Rule) -> str:
    """A sentence if another rule skips what the removed one did; otherwise empty."""
    pattern = removed.pattern
    if removed.action is not Action.SKIP or not pattern.names_site or pattern.media_type:
        return ""
    action, reason = rules.why(f"https://{pattern}")
    return f"Another rule still skips {pattern}: {reason}." if action is Action.SKIP else ""
