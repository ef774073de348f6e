"""Something in a file that could not be read. Reading goes on after it."""

from dataclasses import dataclass

from backtrail.store.exchange import MAX_BODY_BYTES

TRUNCATED = f"A body is over {MAX_BODY_BYTES // 2**20} MiB; only its start was kept."


@dataclass(frozen=True, slots=True)
class Problem:
    file: str  # for a member of a WACZ, "outer.wacz/archive/inner.warc.gz"
    message: str
    offset: int | None = None  # where the record, or its gzip member, starts in that file

    def __str__(self) -> str:
        name = "".join(character if character.isprintable() else "?" for character in self.file)
        place = "" if self.offset is None else f", offset {self.offset}"
        return f"{name}{place}: {self.message}"
