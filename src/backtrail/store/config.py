"""The optional `config.toml` in the data folder."""

import difflib
import re
import tomllib
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Annotated
from urllib.parse import SplitResult, unquote, urlsplit

import msgspec
from msgspec import Meta

from backtrail.errors import BacktrailError
from backtrail.page.hosts import is_loopback

_KINDS = {"boolean": "true or false", "integer": "a whole number", "number": "a number"}
_Port = Annotated[int, Meta(ge=0, le=65535)]


@dataclass(frozen=True, slots=True)
class Cluster:
    """How to reach an OpenSearch cluster, and how to lay out the index on it."""

    urls: tuple[str, ...]  # of its nodes; none holds credentials
    user: str = field(default="", repr=False)
    password: str = field(default="", repr=False)
    ca: str = ""  # a PEM file to trust instead of the usual authorities
    shards: int = 2
    replicas: int = 1
    writers: int = 4

    def __str__(self) -> str:
        return f"OpenSearch at {', '.join(self.urls)}"


@dataclass(frozen=True, slots=True)
class Config:
    host: str = "127.0.0.1"
    port: _Port = 8470
    proxy_port: _Port = 8471
    upstream_ca: str = ""
    loopback_only: bool = False
    meaning: bool = True
    layout: bool = True
    trail_threshold: Annotated[float, Meta(ge=0, le=1)] = 0.65
    opensearch: str = field(default="", repr=False)  # addresses, which may hold credentials
    opensearch_user: str = field(default="", repr=False)
    opensearch_password: str = field(default="", repr=False)
    opensearch_ca: str = ""
    opensearch_shards: Annotated[int, Meta(ge=1, le=1024)] = 2
    opensearch_replicas: Annotated[int, Meta(ge=0, le=16)] = 1
    opensearch_writers: Annotated[int, Meta(ge=1, le=64)] = 4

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
        names = [each.name for each in fields(cls)]
        if unknown := next((key for key in written if key not in names), None):
            similar = difflib.get_close_matches(unknown.lower(), names, 1)
            advice = f"Did you mean {similar[0]}?" if similar else f"Use {', '.join(names)}."
            raise BacktrailError(f"{path}: there is no setting {unknown}. {advice}")
        try:
            config = msgspec.convert(written, cls)
        except msgspec.ValidationError as error:
            key = str(error).rpartition("$.")[2].rstrip("`")
            raise BacktrailError(f"{path}: {key} must be {_expected(key)}.") from None
        config = replace(
            config,
            upstream_ca=_resolve_path(path, config.upstream_ca),
            opensearch_ca=_resolve_path(path, config.opensearch_ca),
        )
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
        """What is wrong with the OpenSearch settings, if anything.

        It quotes no address, which may hold a password.
        """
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


def _expected(key: str) -> str:
    """What a setting takes, in words."""
    schema = msgspec.json.schema(Config)["$defs"]["Config"]["properties"][key]
    bounds = " from {minimum} to {maximum}".format(**schema) if "minimum" in schema else ""
    return _KINDS.get(schema["type"], "text in quotes") + bounds


def _resolve_path(config: Path, name: str) -> str:
    """A setting's path, resolved against the config file's folder. Empty stays empty."""
    return name and str(config.parent / Path(name).expanduser())
