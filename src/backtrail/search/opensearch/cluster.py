"""Which cluster to use, and how."""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Cluster:
    urls: tuple[str, ...]  # of its nodes; none holds credentials
    user: str = field(default="", repr=False)
    password: str = field(default="", repr=False)
    ca: str = ""  # a PEM file to trust instead of the usual authorities
    shards: int = 2
    replicas: int = 1
    writers: int = 4

    def __str__(self) -> str:
        return f"OpenSearch at {', '.join(self.urls)}"
