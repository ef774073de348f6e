"""The optional `config.toml` in the data folder."""

import difflib
import re
import tomllib
from dataclasses import asdict, dataclass, field
from pathlib import Path
from urllib.parse import SplitResult, unquote, urlsplit

from backtrail.capture.hosts import is_loopback
from backtrail.errors import BacktrailError
from backtrail.search.opensearch.cluster import Cluster

_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text in quotes"}
_RANGES = {
    "port": (0, 65535),
    "proxy_port": (0, 65535),
    "trail_threshold": (0, 1),
    "opensearch_shards": (1, 1024),
    "opensearch_replicas": (0, 16),
    "opensearch_writers": (1, 64),
}


@dataclass(frozen=True, slots=True)
class Config:
    host: str = "127.0.0.1"
    port: int = 8470
    proxy_port: int = 8471
    upstream_ca: str = ""
    loopback_only: bool = False
    meaning: bool = True
    layout: bool = True
    trail_threshold: float = 0.65
    opensearch: str = field(default="", repr=False)  # addresses, which may hold credentials
    opensearch_user: str = field(default="", repr=False)
    opensearch_password: str = field(default="", repr=False)
    opensearch_ca: str = ""
    opensearch_shards: int = 2
    opensearch_replicas: int = 1
    opensearch_writers: int = 4

    @classmethod
    def read(cls, path: Path) -> "Config":
        try:
            written = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except FileNotFoundError:
            return cls()
        except UnicodeDecodeError:
            raise BacktrailError(f"{path} is not UTF-8. Save it in that encoding.") from None
        except tomllib.TOMLDecodeError as error:
            raise BacktrailError(f"{path} is not valid TOML: {error}.") from None
        if isinstance(nodes := written.get("opensearch"), list):
            written["opensearch"] = " ".join(map(str, nodes))
        kinds = {key: type(default) for key, default in asdict(cls()).items()}
        for key, value in written.items():
            if key not in kinds:
                similar = difflib.get_close_matches(key.lower(), kinds, 1)
                advice = f"Did you mean {similar[0]}?" if similar else f"Use {', '.join(kinds)}."
                raise BacktrailError(f"{path}: there is no setting {key}. {advice}")
            if type(value) is not kinds[key] and (type(value), kinds[key]) != (int, float):
                raise BacktrailError(f"{path}: {key} must be {_KINDS[kinds[key]]}.")
            if (bounds := _RANGES.get(key)) and not bounds[0] <= value <= bounds[1]:
                raise BacktrailError(f"{path}: {key} must be from {bounds[0]} to {bounds[1]}.")
        for key in filter(written.get, ("upstream_ca", "opensearch_ca")):
            written[key] = str(path.parent / Path(written[key]).expanduser())
        config = cls(**written)
        if fault := config._cluster_fault():
            raise BacktrailError(f"{path}: {fault}")
        return config

    @property
    def cluster(self) -> Cluster | None:
        if not (nodes := self._nodes()):
            return None
        signed = next((node for node in nodes if node.username), nodes[0])
        return Cluster(
            tuple(f"{n.scheme}://{n.netloc.rpartition('@')[2]}{n.path.rstrip('/')}" for n in nodes),
            self.opensearch_user or unquote(signed.username or ""),
            self.opensearch_password or unquote(signed.password or ""),
            self.opensearch_ca,
            self.opensearch_shards,
            self.opensearch_replicas,
            self.opensearch_writers,
        )

    def _nodes(self) -> list[SplitResult]:
        return [urlsplit(url) for url in self.opensearch.replace(",", " ").split()]

    def _cluster_fault(self) -> str:
        """It quotes no address, since a mistyped one may show its password anywhere."""
        try:
            nodes = self._nodes()
            is_readable = all(map(_is_node, nodes))
        except ValueError:
            is_readable = False
        if not is_readable:
            return (
                'opensearch must be addresses such as "https://search.example.org:9200". '
                "Give credentials as opensearch_user and opensearch_password."
            )
        if (cluster := self.cluster) is None:
            return ""
        if bool(cluster.user) != bool(cluster.password):
            return "opensearch_user and opensearch_password go together."
        remote = [node for node in nodes if not is_loopback(node.hostname or "")]
        if remote and self.loopback_only:
            return "opensearch names another machine, but loopback_only is set."
        if cluster.user and any(node.scheme == "http" for node in remote):
            return "opensearch must begin with https://, or the password would travel in the clear."
        return ""


def _is_node(url: SplitResult) -> bool:
    is_plain = not (url.query or url.fragment or "@" in url.path)
    is_named = re.fullmatch(r"[\w.:-]+", url.hostname or "", re.ASCII)
    return url.scheme in ("http", "https") and bool(is_named) and url.port != 0 and is_plain
