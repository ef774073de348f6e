"""Decides what may be stored. Every way into the archive asks here first."""

import re
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from backtrail.errors import UsageError
from backtrail.ingest.privacy.content_signs import Finding, find_content_sign
from backtrail.ingest.privacy.patterns import Pattern, address_of
from backtrail.ingest.privacy.pause import UNTIL_RESUMED, Pause
from backtrail.ingest.privacy.rules import Action, Rule
from backtrail.ingest.privacy.signs import SIGNS
from backtrail.ingest.privacy.skips import SkipLog
from backtrail.ingest.privacy.stored_rules import StoredRules
from backtrail.ingest.redaction import redact
from backtrail.ingest.secrets.known import KnownSecrets
from backtrail.page.hosts import bracketed
from backtrail.page.urls import resolve, without_www
from backtrail.store.bodies import decoded_start
from backtrail.store.database import Database
from backtrail.store.exchange import Exchange, Source
from backtrail.store.inference.left_out import LeftOut
from backtrail.store.inference.open_page import OpenPage, Status
from backtrail.store.inference.open_pages import OpenPages, is_link
from backtrail.store.pages import is_navigation

PAUSED = "paused"
PART_OF_SKIPPED_PAGE = "part of a skipped page"
PART_OF_BACKTRAIL = "part of Backtrail"

_APP_MARK = re.compile(rb"<html[^<>]* data-backtrail-app")

IsForgotten = Callable[[str, datetime | None], bool]
FindSign = Callable[[Exchange, str], Finding | None]


@dataclass(frozen=True, slots=True)
class Verdict:
    action: Action
    reason: str = ""
    hides_referrer: bool = False  # the link that led here was on a skipped page
    overtakers: Sequence[Exchange] = ()  # parts of a skipped page that were admitted ahead of it

    def cleaned(self, exchange: Exchange, known: KnownSecrets | None = None) -> Exchange:
        """What may be stored of an exchange that is not skipped."""
        if self.hides_referrer:
            headers = exchange.request_headers.without("referer", "origin", "ping-from")
            exchange = replace(exchange, request_headers=headers)
        return redact(exchange, known)


def _nothing_forgotten(url: str, opened: datetime | None) -> bool:
    return False


class Policy:
    """The rules, the pause and the skip log, kept in `settings`. Thread-safe."""

    def __init__(self, settings: Database, left_out: LeftOut | None = None) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._listeners: list[Callable[[], None]] = []
        # Apart, or an import or a fetch would be taken for the page that the user just opened.
        self._open_pages = {source: OpenPages() for source in Source}
        self._open_pages[Source.BROWSED] = OpenPages(left_out)
        self._pause = Pause(settings)
        self.skips = SkipLog(settings)
        self._stored = StoredRules(settings)
        self.rules = self._stored.for_storing()
        self.indexing_rules = self._stored.for_indexing()

    def judge(
        self,
        exchange: Exchange,
        is_forgotten: IsForgotten = _nothing_forgotten,
        find_sign: FindSign = find_content_sign,
    ) -> Verdict:
        """Decide on an exchange before it is redacted.

        Unless it names its visit, a page must come before its resources. `is_forgotten` is asked
        about the pages that may be behind live traffic, and when each was opened.
        """
        source = Source.IMPORTED if exchange.id else exchange.source  # an export keeps its sources
        if source is Source.BROWSED and self.paused_until:
            if not exchange.visit:
                self.note_paused(exchange)
            return Verdict(Action.SKIP, PAUSED)
        pages = self._open_pages[source]
        judge = _PageJudge(self, is_forgotten if source is Source.BROWSED else _nothing_forgotten)
        if exchange.visit:
            return self._judge_known(exchange, pages, judge, find_sign)
        with self._lock:
            sender = pages.sender_of(exchange, judge)
            skipped_before = exchange.revisit_of and pages.skip_reason(exchange.url)
        if sender.is_left_out and not is_link(exchange):
            verdict = Verdict(Action.SKIP, PART_OF_SKIPPED_PAGE)
        elif skipped_before and skipped_before != PART_OF_SKIPPED_PAGE:  # it has no body to judge
            verdict = Verdict(Action.SKIP, skipped_before)
        else:
            verdict = replace(
                self._judge_alone(exchange, find_sign), hides_referrer=sender.is_left_out
            )
        with self._lock:
            if verdict.action is not Action.SKIP:
                pages.note(exchange, sender, Status.RECORDED)
                return verdict
            status = self.refusal_of(exchange.url) or _status(verdict.reason, Status.SKIPPED)
            pages.note(exchange, sender, status, verdict.reason)
            return replace(verdict, overtakers=pages.overtakers_of(exchange, judge))

    def _judge_known(
        self, exchange: Exchange, pages: OpenPages, judge: "_PageJudge", find_sign: FindSign
    ) -> Verdict:
        """Judge an exchange whose visit the browser has named. No other page matters."""
        is_part = exchange.page_url and not exchange.is_visit
        if is_part and self.refusal_of(exchange.page_url):
            return Verdict(Action.SKIP, PART_OF_SKIPPED_PAGE)
        referrer = resolve(exchange.request_headers.get("referer"))
        with self._lock:
            hides = bool(referrer and pages.is_left_out(referrer, judge))
        return replace(self._judge_alone(exchange, find_sign), hides_referrer=hides)

    def note_paused(self, request: Exchange) -> None:
        """Note a request made in a pause, whose page stays out afterwards."""
        with self._lock:
            self._open_pages[Source.BROWSED].note_paused(request)

    def note_arriving(self, start: Exchange, is_forgotten: IsForgotten) -> None:
        """Note as much as has come of a slow page or frame, whose parts are overtaking it."""
        with self._lock:
            pages = self._open_pages[Source.BROWSED]
            sender = pages.sender_of(start, _PageJudge(self, is_forgotten))
            pages.note(start, sender, Status.ARRIVING)

    def note_page(self, url: str, since: datetime, refusal: str = "") -> None:
        """Note whether a tab's page is being recorded. What it loads goes the same way."""
        with self._lock:
            status = _status(refusal, Status.UNRECORDED)
            self._open_pages[Source.BROWSED].note_page(url, since, status)

    def note_tunnel(self, host: str, reason: str) -> None:
        """Note that a skipped host is in use. Its pages are never seen, but what they load is."""
        self.skips.note(host, reason)
        if reason != SIGNS["background"].reason:
            with self._lock:
                url, status = f"https://{bracketed(host)}/", _status(reason, Status.RULED_OUT)
                self._open_pages[Source.BROWSED].note_page(url, datetime.now(UTC), status)

    def note_forget(self) -> None:
        with self._lock:
            self._open_pages[Source.BROWSED].follow_forget()

    @property
    def revision(self) -> int:
        """A number that changes with the rules, and with every forget."""
        return self._settings.revision

    def refusal_of(self, url: str) -> Status | None:
        """How a page is left out for its address alone, if it is."""
        rule = self.rules.deciding(url, "text/html")
        is_skipped = rule and rule.action is Action.SKIP
        return _status(rule.reason, Status.RULED_OUT) if rule and is_skipped else None

    def why(self, url: str, media_type: str = "") -> Verdict:
        """What would become of an address, as far as can be told without its content."""
        rule = self.rules.deciding(url, media_type)
        if not (rule and rule.is_final):
            rule = self.rules.sign(self.skips.sign_of(address_of(url).host), url) or rule
        return Verdict(rule.action, rule.reason) if rule else Verdict(Action.RECORD)

    def indexes(self, url: str, media_type: str) -> bool:
        """Whether a stored page may be found by searching."""
        return not self.indexing_rules.hides(url, media_type)

    def add(self, text: str, action: Action) -> Rule:
        """Add a rule, replacing any with the same pattern."""
        rule = self._stored.add(Pattern.parse(text), action)
        self.reload()
        return rule

    def remove(self, text: str) -> Rule:
        """Remove the user's rule with this pattern or the default, and that host from the log."""
        pattern = Pattern.parse(text)
        rule = next((rule for rule in self.rules if rule.pattern == pattern), None)
        skips = [each for each in self.skips.recent() if without_www(each.host) == str(pattern)]
        if skips and (rule is None or rule.action is Action.SKIP):
            self.skips.erase(skip.host for skip in skips)
            self._settings.scrub()
        if rule is None and skips:
            self._notify_listeners()
            return Rule(pattern, Action.SKIP, skips[0].reason, is_default=True)
        if rule is None:
            raise UsageError(f"There is no rule for {pattern}.")
        self._stored.remove(rule)
        self.reload()
        return rule

    def restore_defaults(self) -> None:
        self._stored.restore_defaults()
        self.reload()

    def reload(self) -> None:
        """Follow a change to the stored rules."""
        with self._lock:
            self.rules = self._stored.for_storing()
            self.indexing_rules = self._stored.for_indexing()
            for pages in self._open_pages.values():
                pages.follow_rules(self.refusal_of)
        self._notify_listeners()

    @property
    def paused_until(self) -> datetime | None:
        """When the pause ends: None while recording, `UNTIL_RESUMED` if it has no end."""
        return self._pause.until

    def pause(self, until: datetime | None = None) -> None:
        self._set_pause(until or UNTIL_RESUMED)

    def resume(self) -> None:
        self._set_pause(None)

    def on_change(self, callback: Callable[[], None]) -> None:
        """Call `callback` after each change to the rules or the pause."""
        self._listeners.append(callback)

    def _set_pause(self, until: datetime | None) -> None:
        try:
            self._pause.set(until)
        finally:  # it holds even if it could not be saved, and the proxy must agree
            self._notify_listeners()

    def _judge_alone(self, exchange: Exchange, find_sign: FindSign) -> Verdict:
        if _is_app_page(exchange):
            return Verdict(Action.SKIP, PART_OF_BACKTRAIL)
        host = address_of(exchange.url).host
        rule = self.rules.deciding_on(exchange)
        shown = ""
        if not (rule and rule.is_final):
            if target := self._skipped_target(exchange):
                return Verdict(Action.SKIP, target.reason)
            found = find_sign(exchange, self.skips.sign_of(host))
            if found and (sign_rule := self.rules.sign(found.sign, exchange.url)):
                rule, shown = sign_rule, found.sign if found.marks_host else ""
        if rule is None:
            return Verdict(Action.RECORD)
        if rule.action is Action.SKIP and (shown or is_navigation(exchange)):
            self.skips.note(host, rule.reason, shown)
        return Verdict(rule.action, rule.reason)

    def _skipped_target(self, exchange: Exchange) -> Rule | None:
        """The rule that skips where a redirect leads: storing it would store that address."""
        location = exchange.response_headers.get("location") if 300 < exchange.status < 400 else ""
        target = location and resolve(location, exchange.url)
        rule = self.rules.deciding(target) if target else None
        return rule if rule and rule.action is Action.SKIP else None

    def _notify_listeners(self) -> None:
        for listener in self._listeners:
            listener()


@dataclass(frozen=True, slots=True)
class _PageJudge:
    policy: Policy
    is_forgotten: IsForgotten

    @property
    def revision(self) -> int:
        return self.policy.revision

    def exclusion_of(self, page: OpenPage) -> Status | None:
        if refusal := self.policy.refusal_of(page.key):
            return refusal
        # A marked host's articles are recorded, but only its content shows a page to be one.
        if not page.opened and self.policy.why(page.key, "text/html").action is Action.SKIP:
            return Status.SKIPPED
        return Status.FORGOTTEN if self.is_forgotten(page.key, page.opened) else None


def _status(reason: str, if_refused: Status) -> Status:
    if reason == SIGNS["sign-in"].reason:
        return Status.SIGN_IN
    return if_refused if reason else Status.RECORDED


def _is_app_page(exchange: Exchange) -> bool:
    """Whether it is of some home's app, whose pages quote an archive and show its pairing code."""
    is_page = exchange.source is Source.BROWSED and exchange.media_type == "text/html"
    return is_page and bool(_APP_MARK.search(decoded_start(exchange, 1024)))
