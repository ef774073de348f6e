"""Getting deleted entries off every node's disk.

A node keeps them, for the sake of replicas that may need to catch up, until its "retention leases"
have moved past them. That happens twice a minute, and cannot be hurried. Then a flush empties the
translog, and a merge rewrites the segments that held them.
"""

from collections.abc import Collection
from typing import Any

from backtrail.errors import UnavailableError
from backtrail.search.opensearch.connection import Connection

_MERGE_SECONDS = 600


class Expunger:
    def __init__(self, alias: str) -> None:
        self._alias = alias
        self._deleted: set[int] = set()
        self._marks: dict[str, int] = {}  # by shard, its last change once those were deleted

    def expunge(self, connection: Connection, deleted: Collection[int]) -> bool:
        """Merge deleted entries away.

        False if it is too early. With a node away, it does what it can and then says so.
        """
        connection.request("POST", f"/{self._alias}/_flush")
        stats = connection.request("GET", f"/{self._alias}/_stats/merge?level=shards")
        shards = {n: c for index in stats["indices"].values() for n, c in index["shards"].items()}
        if not self._deleted.issuperset(deleted):
            self._deleted, self._marks = set(deleted), {}
        for number, copies in shards.items():
            self._marks.setdefault(number, max(copy["seq_no"]["max_seq_no"] for copy in copies))
        is_ready = all(_is_ready(copy, self._marks[n]) for n in shards for copy in shards[n])
        replies = [stats]
        # The old files go once no commit and no searcher has them.
        for step in ("_forcemerge?only_expunge_deletes=true", "_flush", "_refresh") * is_ready:
            path = f"/{self._alias}/{step}"
            replies.append(connection.request("POST", path, seconds=_MERGE_SECONDS))
        if any(reply["_shards"]["successful"] < reply["_shards"]["total"] for reply in replies):
            raise UnavailableError(f"A node of {connection.cluster} with a copy is away.")
        return is_ready


def _is_ready(copy: dict[str, Any], mark: int) -> bool:
    return (
        all(lease["retaining_seq_no"] > mark for lease in copy["retention_leases"]["leases"])
        and int(copy["commit"]["user_data"]["local_checkpoint"]) >= mark
        # A merge or a move that is under way may carry the entries into new files.
        and not copy["merges"]["current"]
        and not copy["routing"]["relocating_node"]
    )
