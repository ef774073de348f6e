"""Does in a worker what admitting an exchange would do with its body.

The intake still admits each exchange in its turn. It takes a prepared result only where it would
have come to the same one, since secrets and marked hosts carry over from earlier exchanges.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from backtrail.errors import BacktrailError
from backtrail.ingest.privacy.content_signs import Finding, find_content_sign
from backtrail.ingest.redaction import may_repeat, redact_with
from backtrail.ingest.secrets.known import KnownSecrets, Secret
from backtrail.ingest.worker import result_or_error
from backtrail.store import warc
from backtrail.store.archive import identified
from backtrail.store.exchange import Exchange


@dataclass(frozen=True, slots=True)
class Prepared:
    sign: Finding | None  # in its content, on a host that is not marked
    known: frozenset[Secret]  # the secrets that it was redacted with
    found: list[Secret]  # those that its body showed
    redacted: Exchange  # with its id; without its body if `keeps_body`, which saves sending that
    keeps_body: bool
    record: bytes  # as it is written, unless it turns out to be a revisit

    def find_content_sign(self, exchange: Exchange, host_sign: str) -> Finding | None:
        return find_content_sign(exchange, host_sign) if host_sign else self.sign

    def redaction_of(self, exchange: Exchange, known: Collection[Secret]) -> Exchange | None:
        """The prepared redaction, or None if these secrets might give another result."""
        differing = self.known.symmetric_difference(known)
        if differing and may_repeat(exchange, self.redacted, differing):
            return None
        return self.redacted.with_head(body=exchange.body) if self.keeps_body else self.redacted


def prepare_all(exchanges: Sequence[Exchange], known: KnownSecrets) -> list[Prepared | None]:
    """Prepare exchanges. One that fails gives None, and admitting it then raises the error."""
    results = (result_or_error(_prepare, exchange, known) for exchange in exchanges)
    return [None if isinstance(result, BacktrailError) else result for result in results]


def _prepare(exchange: Exchange, known: KnownSecrets) -> Prepared:
    known.learn(exchange)
    secrets = known.around(exchange)
    redacted, found = redact_with(exchange, secrets)
    known.add(exchange, found)
    redacted = identified(redacted)
    record, keeps_body = warc.encode(redacted), redacted.body == exchange.body
    if keeps_body:
        redacted = redacted.with_head(body=b"")
    sign = find_content_sign(exchange)
    return Prepared(sign, frozenset(secrets), found, redacted, keeps_body, record)
