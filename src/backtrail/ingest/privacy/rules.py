"""Rules, and which of them decides."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache

from backtrail.ingest.privacy.patterns import Pattern, address_of
from backtrail.ingest.privacy.signs import SIGNS
from backtrail.store.exchange import Exchange, Source


class Action(StrEnum):
    RECORD = "record"
    KEEP = "keep"  # without indexing
    SKIP = "skip"


@dataclass(frozen=True, slots=True)
class Rule:
    pattern: Pattern
    action: Action
    reason: str = "your rule"  # goes into the skip log, so it never repeats the pattern
    is_default: bool = False

    @property
    def is_final(self) -> bool:
        """Whether it holds whatever the defaults say."""
        return self.action is Action.SKIP or self.pattern.names_site


class RuleSet:
    """The user's rules, most specific first, and then the defaults, which all skip.

    A user's rule lifts a default only if it names the site or, for a default on a content type,
    a content type. So `keep application/pdf` does not start keeping bank statements.
    Where a default was `removed`, the general sign of its kind does not apply either.
    """

    def __init__(self, rules: Iterable[Rule] = (), removed: Iterable[Rule] = ()) -> None:
        rules = tuple(rules)
        self._removed = [rule for rule in removed if rule.pattern.names_site]
        self._own = sorted((r for r in rules if not r.is_default), key=_precedence, reverse=True)
        self._defaults = [rule for rule in rules if rule.is_default]
        self._signs = {rule.pattern.sign: rule for rule in self._defaults if rule.pattern.sign}

    def __iter__(self) -> Iterator[Rule]:
        return iter((*self._own, *self._defaults))

    def deciding(
        self, url: str, media_type: str = "", *, is_asked_for: bool = False
    ) -> Rule | None:
        """The rule that decides on an address and type; with none, it is recorded.

        No default on a content type holds for a file that the user asked for.
        """
        if not (self._own or self._defaults):
            return None
        address = address_of(url)
        own = next((rule for rule in self._own if rule.pattern.matches(address, media_type)), None)
        if own and own.is_final:
            return own
        for rule in _defaults_on(self, address.host):
            pattern = rule.pattern
            if pattern.sign:
                if SIGNS[pattern.sign].shows_in(address) and self.sign(pattern.sign, url):
                    return rule
            elif pattern.matches(address, media_type) and not (
                pattern.media_type and (is_asked_for or (own and own.pattern.media_type))
            ):
                return rule
        return own

    def hides(self, url: str, media_type: str) -> bool:
        """Whether a stored page is kept out of searches."""
        rule = self.deciding(url, media_type)
        return rule is not None and rule.action is Action.KEEP

    @property
    def hides_anything(self) -> bool:
        return any(rule.action is Action.KEEP for rule in self._own)

    def deciding_on(self, exchange: Exchange) -> Rule | None:
        """Like `deciding`, but also using the request's Sec-Fetch headers."""
        site, mode, destination = (
            exchange.request_headers.get(f"sec-fetch-{name}") for name in ("site", "mode", "dest")
        )
        media_type = exchange.media_type
        if destination in ("audio", "video") and not media_type.startswith(("audio/", "video/")):
            media_type = f"{destination}/unknown"
        completes_visit = exchange.source is Source.FETCHED and bool(exchange.visit)
        rule = self.deciding(exchange.url, media_type, is_asked_for=completes_visit)
        # Started neither by a page nor by the user going to one.
        if (site, mode, destination) == ("none", "no-cors", "empty") and not (
            rule and rule.is_final
        ):
            return self.sign("background", exchange.url) or rule
        return rule

    def sign(self, name: str, url: str = "") -> Rule | None:
        """The rule for a general sign, unless the user has removed it, or the default for `url`."""
        rule = self._signs.get(name)
        if (
            rule
            and url
            and any(r.pattern.matches(address_of(url), "") for r in self._lifting(rule))
        ):
            return None
        return rule

    def tunnels(self, host: str, port: int) -> str | None:
        """The reason, if everything on `host` is skipped, so that it need not be decrypted."""
        for rule in self:
            pattern = rule.pattern
            if pattern.sign:
                is_lifted = any(each.pattern.covers_host(host) for each in self._lifting(rule))
                if SIGNS[pattern.sign].shows_in_host(host) and not is_lifted:
                    return rule.reason
            elif pattern.covers_host(host) and pattern.port in (0, port):
                if rule.action is not Action.SKIP:
                    defaults = RuleSet(self._defaults, self._removed)
                    return None if rule.is_final else defaults.tunnels(host, port)
                if not (pattern.path or pattern.media_type):
                    return rule.reason
        return None

    def as_data(self) -> list[dict[str, object]]:
        """The rules in order of precedence, as JSON can hold them."""
        lifted = [Rule(rule.pattern, Action.RECORD) for rule in self._removed]
        return [
            {
                "pattern": str(rule.pattern),
                "action": rule.action.value,
                "reason": rule.reason,
                "default": rule.is_default,
                "host": rule.pattern.host,
                "port": rule.pattern.port,
                "path": rule.pattern.path,
                "type": rule.pattern.media_type,
                "sign": SIGNS[rule.pattern.sign].as_data() if rule.pattern.sign else None,
            }
            for rule in (*self._own, *lifted, *self._defaults)
        ]

    def _lifting(self, sign: Rule) -> Iterator[Rule]:
        return (rule for rule in self._removed if rule.reason == sign.reason)


@lru_cache(maxsize=1024)
def _defaults_on(rules: RuleSet, host: str) -> list[Rule]:
    """The defaults that can match a host. Cached, since every request asks several times."""
    defaults = (rule for rule in rules if rule.is_default)
    return [rule for rule in defaults if rule.pattern.sign or rule.pattern.covers_host(host)]


def _precedence(rule: Rule) -> tuple[int, ...]:
    return *rule.pattern.specificity, list(Action).index(rule.action)
