"""The decision on a page's head: by the user's marks, then their blocklists, then the model."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from backtrail.ingest.gate import Gate
from backtrail.page.urls import host_of, site_of
from backtrail.spam.blocklists import Blocklist
from backtrail.spam.models import Model
from backtrail.store.exchange import Headers
from backtrail.store.pages import HTML_TYPES

MARKED = "you marked this site as spam"
SUSPECTED = "its server answers like those of known spam"


class Label(NamedTuple):
    """What a mark or a blocklist says of a host."""

    is_spam: bool
    reason: str = ""


@dataclass(frozen=True, slots=True)
class SpamGate(Gate):
    """Refuses pages by a snapshot of the marks, the blocklists and the model."""

    marks: Mapping[str, bool] = field(default_factory=dict)
    blocklists: tuple[Blocklist, ...] = ()
    model: Model | None = None

    @property
    def is_open(self) -> bool:
        return not (self.marks or self.blocklists or self.model)

    def allowing(self, url: str) -> "SpamGate":
        return replace(self, marks={**self.marks, marked_name(host_of(url)): False})

    def refusal(self, url: str, ip: str, headers: Headers) -> str:
        if label := self.label(host_of(url)):
            return label.reason
        return SUSPECTED if self._may_block and self.suspects(ip, headers) else ""

    def current_reason(self, host: str, earlier_reason: str) -> str:
        """Why a host that was once refused still would be; empty if it would not."""
        if label := self.label(host):
            return label.reason
        return SUSPECTED if earlier_reason == SUSPECTED and self._may_block else ""

    @property
    def _may_block(self) -> bool:
        return self.model is not None and self.model.standing.blocks

    def label(self, host: str) -> Label | None:
        """Label a host by its mark, or else by the blocklists. The longest name decides."""
        if (marked := self.mark_on(host)) is not None:
            return Label(True, MARKED) if self.marks[marked] else Label(False)
        for blocklist in self.blocklists:
            verdicts = map(blocklist.verdict_on, _with_parents(host))
            if next((verdict for verdict in verdicts if verdict is not None), False):
                return Label(True, f"its site is on the blocklist {blocklist.name}")
        return None

    def mark_on(self, host: str) -> str | None:
        """The marked name that covers a host: itself or its nearest parent. None if none does."""
        if not self.marks:
            return None
        return next((name for name in _with_parents(host) if name in self.marks), None)

    def suspects(self, ip: str, headers: Headers) -> bool:
        """Whether the model takes an HTML response for spam. It judges no other type."""
        is_html = headers.get("content-type").lower().startswith(HTML_TYPES)
        return is_html and self.model is not None and self.model.suspects(ip, headers)


def marked_name(host: str) -> str:
    """The name under which a mark on this host is stored."""
    return host if site_of(host) == host else host.removeprefix("www.")


def _with_parents(host: str) -> Iterator[str]:
    """A host and its parents, up to its registrable domain, so never `github.io`."""
    site = site_of(host)
    yield host
    while len(host) > len(site):
        host = host.partition(".")[2]
        yield host
