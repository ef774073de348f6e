"""A home's claim to an index on a cluster.

It outlives the derived data and the settings, since it is all that tells where to delete an index
once the home has moved on.
"""

import json
import secrets
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Self

from backtrail.errors import BacktrailError, UnavailableError
from backtrail.search.opensearch.connection import Connection, MissingIndexError
from backtrail.search.opensearch.schema import definition
from backtrail.store.atomic import write_atomically
from backtrail.store.config import Cluster

PREFIX = "backtrail-"


@dataclass(slots=True)
class IndexRecord:
    path: Path
    cluster: Cluster  # as it was last reached
    is_created: bool = False
    refused: int = 0  # entries that the cluster would not take

    @classmethod
    def new(cls, folder: Path, cluster: Cluster) -> Self:
        """Save a record with a random name, since a restored home has another home's keys."""
        record = cls(folder / f"{PREFIX}{secrets.token_hex(8)}.json", cluster)
        record.save()
        return record

    @classmethod
    def read(cls, path: Path) -> Self | None:
        """Read a record. None if it came with a copy of another home, which keeps that index."""
        try:
            fields = json.loads(path.read_bytes())
            original, cluster = Path(fields.pop("path")), Cluster(**fields.pop("cluster"))
            record = cls(path, replace(cluster, urls=tuple(cluster.urls)), **fields)
        except (ValueError, KeyError, TypeError):
            raise BacktrailError(
                f"{path} is damaged. Delete it, and the index {path.stem} on the cluster."
            ) from None
        if original.exists() and not original.samefile(path):
            path.unlink()
            return None
        if original != path:
            record.save()
        return record

    @property
    def alias(self) -> str:
        return self.path.stem

    def save(self) -> None:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomically(self.path, json.dumps(asdict(self), default=str, indent=2).encode())

    def claim(self, connection: Connection) -> None:
        """Make the index the first time. Later, follow it to a new address or password."""
        cluster = connection.cluster
        if self.is_created and cluster == self.cluster:
            return
        try:
            connection.request("GET", f"/{self.alias}/_count")
        except MissingIndexError:
            if self.is_created:
                raise
            # A replica that has no node could not be told from one whose node is away.
            nodes = connection.request("GET", "/_cluster/health")["number_of_data_nodes"]
            index = definition(cluster.shards, min(cluster.replicas, nodes - 1))
            index["aliases"] = {self.alias: {}}
            connection.request("PUT", f"/{self.alias}-words", index, seconds=60)
        self.cluster, self.is_created = cluster, True
        self.save()

    def give_up(self, configured: Cluster | None) -> None:
        """Delete the index. The cluster may have moved to the `configured` address."""
        try:
            if self.is_created and self.path.exists():
                with suppress(MissingIndexError):
                    self._delete_from(self.cluster)
        except UnavailableError as error:
            try:
                self._delete_from(configured or self.cluster)
            except UnavailableError:
                raise UnavailableError(
                    f"The former index {self.alias} is not deleted yet. {error} "
                    f"If that cluster is gone for good, delete {self.path}."
                ) from None
        self.path.unlink(missing_ok=True)

    def _delete_from(self, cluster: Cluster) -> None:
        with closing(Connection(cluster)) as connection:
            connection.request("DELETE", f"/{self.alias}-words", seconds=60)
