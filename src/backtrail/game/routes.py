"""The re-finding game, and the log of searches that it keeps."""

from typing import Annotated

from fastapi import APIRouter, Form, Path, Response

from backtrail.game.clues import Level
from backtrail.game.service import TOP, Game
from backtrail.ui.frame import FormFlag, FormText, Frame

_LEVELS = {
    Level.PASSAGE: "A passage",
    Level.SCREENSHOT: "A screenshot",
    Level.CROP: "Part of a screenshot",
    Level.LAYOUT: "A blurred layout",
}
_AGES = {0: "Any time", 1: "A day ago", 7: "A week ago", 30: "A month ago", 365: "A year ago"}

RoundId = Annotated[int, Path(ge=1, lt=2**62)]

router = APIRouter(prefix="/game")


@router.get("")
def lobby(frame: Frame) -> Response:
    log = frame.get(Game).log
    return frame.render(
        "game/lobby.html",
        levels=_LEVELS,
        ages=_AGES,
        top=TOP,
        tallies=log.tallies(),
        keeps_real=log.keeps_real_searches(),
    )


@router.post("")
def start(
    frame: Frame,
    level: Annotated[Level, Form()],
    days: Annotated[int, Form(ge=0, le=10_000)] = 0,
) -> Response:
    round_id = frame.get(Game).start(level, days)
    return frame.redirect(f"/game/rounds/{round_id}")


@router.get("/rounds/{round_id}")
def play(frame: Frame, round_id: RoundId) -> Response:
    game = frame.get(Game)
    current = game.round(round_id)
    results = game.top(current.queries[-1]) if current.queries else ()
    return frame.render(
        "game/round.html",
        round=current,
        passage=game.clue(round_id) if current.kind == Level.PASSAGE else None,
        sought=frame.visit(current.visit),
        title=frame.core.archive.versions.title_of(current.visit),
        results=results,
        rank=game.rank(current, results),
        top=TOP,
    )


@router.get("/rounds/{round_id}/picture")
def picture(frame: Frame, round_id: RoundId) -> Response:
    return Response(frame.get(Game).clue(round_id), media_type="image/webp")


@router.post("/rounds/{round_id}")
def guess(frame: Frame, round_id: RoundId, q: FormText = "") -> Response:
    frame.get(Game).guess(round_id, q)
    return frame.redirect(f"/game/rounds/{round_id}")


@router.post("/rounds/{round_id}/give-up")
def give_up(frame: Frame, round_id: RoundId) -> Response:
    frame.get(Game).log.end(round_id, "given up")
    return frame.redirect(f"/game/rounds/{round_id}")


@router.post("/rounds/{round_id}/clicks", status_code=204)
def click_in_round(frame: Frame, round_id: RoundId, visit: FormText) -> None:
    frame.get(Game).log.log_click(round_id, frame.visit(visit).id)


@router.post("/clicks", status_code=204)
def click_in_search(frame: Frame, visit: FormText, q: FormText = "") -> None:
    frame.get(Game).opened_from_search(q, visit)


@router.post("/real-searches")
def keep_real_searches(frame: Frame, keep: FormFlag) -> Response:
    frame.get(Game).log.keep_real_searches(keep)
    return frame.redirect("/game")


@router.post("/clear")
def clear(frame: Frame) -> Response:
    frame.get(Game).log.clear()
    return frame.redirect("/game", "The log of searches is erased.")


@router.get("/queries.jsonl")
def query_set(frame: Frame) -> Response:
    return Response(
        frame.get(Game).log.query_set(),
        media_type="application/jsonl",
        headers={"Content-Disposition": "attachment"},
    )
