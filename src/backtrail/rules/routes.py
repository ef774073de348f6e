"""What is recorded and what is skipped, and why."""

from typing import Annotated

from fastapi import APIRouter, Form, Response

from backtrail.errors import UsageError
from backtrail.ingest.privacy.defaults import DEFAULT_RULES
from backtrail.ingest.privacy.rules import Action
from backtrail.page.urls import typed_url
from backtrail.rules.service import Rules
from backtrail.ui.frame import Frame

_ACTIONS = {Action.SKIP: "Skip", Action.KEEP: "Keep without indexing", Action.RECORD: "Record"}

router = APIRouter(prefix="/rules")


@router.get("")
def rules(frame: Frame, url: str = "") -> Response:
    try:
        verdict = frame.core.policy.why(typed_url(url)) if url else None
    except UsageError as error:
        return _render(frame, str(error), url=url)
    return _render(frame, url=url, verdict=verdict)


@router.post("")
def add(
    frame: Frame,
    pattern: Annotated[str, Form()] = "",
    action: Annotated[Action, Form()] = Action.SKIP,
) -> Response:
    try:
        rule = frame.get(Rules).add(pattern, action)
    except UsageError as error:
        return _render(frame, str(error), pattern=pattern, action=action)
    if action is Action.SKIP and not (held := frame.get(Rules).preview_erasing(rule)).is_empty:
        return frame.render("forget/by_rule.html", preview=held, rule=rule)
    return frame.redirect("/rules", f"Added the rule: {_ACTIONS[action].lower()} {rule.pattern}.")


@router.post("/remove")
def remove(frame: Frame, pattern: Annotated[str, Form()]) -> Response:
    rule = frame.get(Rules).remove(pattern)
    return frame.redirect("/rules", f"Removed the rule for {rule.pattern}.")


@router.post("/restore")
def restore(frame: Frame) -> Response:
    frame.core.policy.restore_defaults()
    return frame.redirect("/rules", "All default rules apply again.")


def _render(frame: Frame, refusal: str = "", **typed: object) -> Response:
    policy = frame.core.policy
    in_force = list(policy.rules)
    return frame.render(
        "rules/rules.html",
        400 if refusal else 200,
        refusal=refusal,
        actions=_ACTIONS,
        own=[rule for rule in in_force if not rule.is_default],
        defaults=DEFAULT_RULES,
        removed=[rule for rule in DEFAULT_RULES if rule not in in_force],
        skips=policy.skips.recent(),
        deciding=policy.rules.deciding,
        **typed,
    )
