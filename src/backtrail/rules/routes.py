"""The page of rules and skipped sites, and the pause switch that every page has."""

from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Form, Response

from backtrail.errors import UsageError
from backtrail.forget.routes import ask_to_erase
from backtrail.ingest.privacy.defaults import DEFAULT_RULES
from backtrail.ingest.privacy.rules import Action
from backtrail.page.hosts import bracketed
from backtrail.page.urls import typed_url
from backtrail.rules.interface import still_skipped
from backtrail.rules.service import Rules
from backtrail.ui.amounts import parse_duration
from backtrail.ui.frame import FormText, Frame

_ACTIONS = {Action.SKIP: "Skip", Action.KEEP: "Keep without indexing", Action.RECORD: "Record"}


router = APIRouter()


@router.get("/rules")
def rules(frame: Frame, url: str = "") -> Response:
    policy, verdict = frame.core.policy, None
    try:
        verdict = policy.why(typed_url(url)) if url else None
    except UsageError as error:
        frame.refuse_query(error)
    in_force = list(policy.rules)
    return frame.render(
        "rules/rules.html",
        url=url,
        verdict=verdict,
        actions=_ACTIONS,
        own=[rule for rule in in_force if not rule.is_default],
        defaults=DEFAULT_RULES,
        removed=[rule for rule in DEFAULT_RULES if rule not in in_force],
        skips=policy.skips.recent(),
        deciding=policy.rules.deciding,
        service=frame.get(Rules),
    )


@router.post("/rules")
def add(
    frame: Frame, pattern: FormText = "", action: Annotated[Action, Form()] = Action.SKIP
) -> Response:
    rule = frame.get(Rules).add(pattern, action)
    if action is Action.SKIP and not (held := frame.get(Rules).preview_erasing(rule)).is_empty:
        return ask_to_erase(frame, "forget/by_rule.html", held, rule=rule)
    return frame.redirect("/rules", f"Added the rule: {_ACTIONS[action].lower()} {rule.pattern}.")


@router.post("/rules/remove")
def remove(frame: Frame, pattern: FormText) -> Response:
    rule = frame.get(Rules).remove(pattern)
    notice = f"Removed the rule for {rule.pattern}. {still_skipped(frame.get(Rules), rule)}"
    return frame.redirect("/rules", notice.strip())


@router.post("/rules/restore")
def restore(frame: Frame) -> Response:
    frame.core.policy.restore_defaults()
    return frame.redirect("/rules", "All default rules apply again.")


@router.post("/rules/skipped/record")
def record_after_all(frame: Frame, host: FormText, pattern: FormText = "") -> Response:
    """Record a skipped host again: remove the rule `pattern`, or else add one that records it.

    Only a rule of the host's own overrules a sign.
    """
    rules = frame.get(Rules)
    if pattern:
        rule = rules.remove(pattern)
        rules.drop_skip(host)
        notice = f"Removed the rule for {rule.pattern}. {still_skipped(rules, rule)}"
    else:
        rule = rules.add(f"http://{bracketed(host)}/", Action.RECORD)
        notice = f"Added the rule: record {rule.pattern}."
    return frame.redirect(frame.came_from or "/rules", notice.strip())


@router.post("/rules/skipped/remove")
def remove_entry(frame: Frame, host: FormText) -> Response:
    frame.get(Rules).drop_skip(host)
    return frame.redirect("/rules#skipped", "Removed it from the list.")


@router.post("/rules/skipped/acknowledge")
def acknowledge(frame: Frame, host: Annotated[list[str], Form()]) -> Response:
    frame.core.policy.skips.acknowledge(host)
    return frame.redirect(frame.came_from or "/rules")


@router.get("/recording")
def recording_state(frame: Frame) -> Response:
    return frame.render("recording/both.html")


@router.post("/pause")
def pause(frame: Frame, duration: FormText = "") -> Response:
    frame.core.policy.pause(datetime.now(UTC) + parse_duration(duration) if duration else None)
    return frame.redirect(frame.came_from or "/")


@router.post("/resume")
def resume(frame: Frame) -> Response:
    frame.core.policy.resume()
    return frame.redirect(frame.came_from or "/")
