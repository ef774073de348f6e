"""Which text of a page is worth the cost of embedding."""

import re

from backtrail.page.model import Rendition, Role

MAX_PASSAGES = 13
_PASSAGE = re.compile(r"\S.{0,480}\S{0,40}", re.DOTALL)  # about the 128 tokens of its training


def passages_of(rendition: Rendition) -> list[str]:
    """The passages to embed: the title with the description, the opening, and some of the rest."""
    prose = [b for b in rendition.blocks if b.role is Role.CONTENT and b.link_share < 0.5]
    text = "\n".join([rendition.title, *(block.text for block in prose or rendition.blocks)])
    passages = _PASSAGE.findall(text)
    if len(passages) > 1 and len(passages[-1]) < 100:  # a scrap is close to too many queries
        passages.pop()
    count = min(len(passages), MAX_PASSAGES - 1)
    summary = [f"{rendition.title}\n{rendition.description}"] if rendition.description else []
    return summary + [passages[i * len(passages) // count] for i in range(count)]
