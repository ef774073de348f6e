"""The clicks and reading time that the browser extension noted."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from pydantic import BaseModel, Field, ValidationError

from backtrail.archive.archive import Archive
from backtrail.page.outline import tidy

_START_LENGTH = 40


class Click(BaseModel):
    href: str = ""
    text: str = ""
    context: str = ""
    path: str = ""
    new_tab: bool = False


class _Viewed(BaseModel):
    text: str = ""
    seconds: float = Field(0, ge=0, le=1e6)


class _Spell(BaseModel):
    seconds: float = Field(0, ge=0, le=1e6)
    blocks: list[_Viewed] = []


@dataclass(frozen=True, slots=True)
class Attention:
    seconds: float | None
    by_start: dict[str, float]

    def on(self, text: str) -> float:
        return self.by_start.get(_start(text), 0.0)


def read_click(archive: Archive, note_id: str) -> Click:
    try:
        return Click.model_validate_json(archive.read(note_id).body) if note_id else Click()
    except ValidationError:  # notes also come in imported files
        return Click()


def read_attention(archive: Archive, note_ids: Collection[str]) -> Attention:
    spells = []
    for note_id in note_ids:
        try:
            spells.append(_Spell.model_validate_json(archive.read(note_id).body))
        except ValidationError:
            continue
    by_start: defaultdict[str, float] = defaultdict(float)
    for spell in spells:
        for block in spell.blocks:
            by_start[_start(block.text)] += block.seconds
    return Attention(sum(spell.seconds for spell in spells) if spells else None, dict(by_start))


def _start(text: str) -> str:
    """Without spaces or case, which style sheets change."""
    return tidy(text).replace(" ", "").casefold()[:_START_LENGTH]
