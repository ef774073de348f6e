"""Erases a star with its visit, and spares starred articles from expiry and thinning."""

from backtrail.core import Core
from backtrail.ingest.annotations import Star
from backtrail.stars.parts import with_further_parts
from backtrail.stars.service import Stars
from backtrail.store.eraser import ForgetRequest, Forgetter, Plan
from backtrail.store.erasure import Erasure
from backtrail.ui.amounts import counted


class StarForgetting(Forgetter):
    name = "stars"

    def __init__(self, core: Core) -> None:
        self._archive = core.archive
        self._stars = core.get(Stars)

    def spared(self) -> list[str]:
        starred = filter(None, map(self._stars.visit_of, self._stars.stars()))
        return [part.id for visit in starred for part in with_further_parts(self._archive, visit)]

    def plan(self, erasure: Erasure, request: ForgetRequest) -> Plan:
        gone = set(erasure.captures)
        stars = [
            star
            for star in self._stars.stars()
            if star.visit_id in gone
            or (_is_chosen(request, star) and not self._stars.visit_of(star))
        ]
        return Plan([_describe(stars)] if stars else [], {"stars": [s.visit_id for s in stars]})

    def apply(self, erasure: Erasure, plan: Plan) -> None:
        # One of the visits may have been starred since the plan was made.
        self._stars.store.remove([*plan.keys.get("stars", ()), *erasure.captures])


def _is_chosen(request: ForgetRequest, star: Star) -> bool:
    """Whether the request covers a star whose visit this home does not hold."""
    return request.is_skipped(star.url) or any(
        each.query is None
        and (each.visits is None or star.visit_id in each.visits)
        and each.covers_address(star.url)
        and each.covers_time(star.visited)
        for each in request.selections
    )


def _describe(stars: list[Star]) -> str:
    counts = {
        "tag": len({tag for star in stars for tag in star.annotation.tags}),
        "note": sum(bool(star.annotation.note) for star in stars),
        "highlight": sum(len(star.annotation.highlights) for star in stars),
    }
    parts = ", ".join(counted(number, noun) for noun, number in counts.items() if number)
    return f"This also erases {counted(len(stars), 'star')}{f' ({parts})' if parts else ''}."
