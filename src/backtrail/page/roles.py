"""What each part of a page is for, from what its author called it and from its links."""

import re
from collections.abc import Mapping
from functools import lru_cache

from backtrail.page.model import Role
from backtrail.page.outline import Part

_BY_TAG = {
    "main": Role.CONTENT,
    "article": Role.CONTENT,
    "nav": Role.NAVIGATION,
    "select": Role.NAVIGATION,
    "header": Role.HEADER,
    "footer": Role.FOOTER,
    "aside": Role.ASIDE,
    "dialog": Role.ASIDE,
}
_BY_ARIA_ROLE = {
    **dict.fromkeys(["main", "article"], Role.CONTENT),
    **dict.fromkeys(["navigation", "menu", "menubar", "search", "toolbar"], Role.NAVIGATION),
    **dict.fromkeys(["complementary", "dialog", "alertdialog"], Role.ASIDE),
    "banner": Role.HEADER,
    "contentinfo": Role.FOOTER,
}
_BY_WORD = {
    word: role
    for role, words in {
        Role.ADVERT: "ad ads adv advert adverts advertisement advertising adsbygoogle adsense "
        "adslot adunit dfp sponsored taboola outbrain anzeige werbung publicidad publicite",
        Role.NAVIGATION: "nav navbar navi navigation mainnav subnav topnav sidenav menu mainmenu "
        "megamenu submenu menubar breadcrumb breadcrumbs pagination pager toc",
        Role.ASIDE: "sidebar aside rail related recommended recommendations share sharing social "
        "newsletter subscribe cookie cookies consent gdpr onetrust modal popup",
        Role.FOOTER: "footer colophon copyright",
        Role.HEADER: "header masthead topbar",
    }.items()
    for word in words.split()
}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# `has-sidebar` describes an element's surroundings, `tag-cookies` its topic, and `card-header` or
# `pt-[var(--nav)]` nothing of the page's plan.
_BESIDE_THE_POINT = re.compile(
    r"(^|[-_])(has|with|without|no|tag|category)[-_]|[\[:]"
    r"|(accordion|article|card|column|comment|content|entry|faq|panel|post|product|section|table)"
    r"[-_]*(head|foot)",
    re.IGNORECASE,
)

_PASSAGE = 200  # characters of content that no boilerplate around them outweighs
_MENU_LINK_SHARE = 0.7
_MENU_LINE_LENGTH = 40


def declared_role(tag: str, attributes: Mapping[str, str | None]) -> Role | None:
    if not attributes:
        return _BY_TAG.get(tag)
    return (
        _BY_ARIA_ROLE.get(attributes.get("role") or "")
        or _BY_TAG.get(tag)
        or _named_role(f"{attributes.get('id', '')} {attributes.get('class', '')}"[:400])
    )


def settle_roles(root: Part) -> None:
    """Turns declared roles into a role for every part, and marks the parts that hold several."""
    prose = root.size - root.linked
    root.role = Role.CONTENT
    pending = [(root, False)]
    holders: dict[Part, Part] = {}
    while pending:
        part, in_article = pending.pop()
        for child in part.children:
            declared = child.role
            child.role = part.role
            if declared is not None and _believable(declared, child, prose, in_article):
                child.role = declared
            if child.role is not part.role:
                holder: Part | None = part
                while holder and not holder.mixed:
                    holder.mixed = True
                    holder = holders.get(holder)
            if child.children:
                holders[child] = part
                pending.append((child, in_article or declared is Role.CONTENT))


def role_of(runs: list[Part]) -> Role:
    """The role of a block: that of most of its text, except that a list of links is a menu."""
    sizes: dict[Role, int] = {}
    for run in runs:
        role = run.role or Role.CONTENT
        sizes[role] = sizes.get(role, 0) + run.size
    role = max(sizes, key=sizes.__getitem__)
    if len(sizes) > 1 and sum(r.size - r.linked for r in runs if r.role is Role.CONTENT) > _PASSAGE:
        role = Role.CONTENT
    size, linked = sum(sizes.values()), sum(run.linked for run in runs)
    if role is Role.CONTENT and len(runs) > 2 and linked > _MENU_LINK_SHARE * size:
        return Role.NAVIGATION if size < _MENU_LINE_LENGTH * len(runs) else role
    return role


def _believable(declared: Role, part: Part, prose: int, in_article: bool) -> bool:
    if declared is Role.CONTENT:
        return part.tag != "article"  # also used for teasers in sidebars
    if declared in (Role.HEADER, Role.FOOTER) and in_article:
        return False
    # Wrappers are often named after one thing that they hold, and tags are left unclosed.
    return part.size - part.linked <= max(prose / 2, 300)


@lru_cache(maxsize=8192)
def _named_role(names: str) -> Role | None:
    return next(filter(None, map(_role_in_name, names.split())), None)


@lru_cache(maxsize=2**15)
def _role_in_name(name: str) -> Role | None:
    for word in reversed(_WORD.findall(name)):
        if (role := _BY_WORD.get(word.lower())) and not _BESIDE_THE_POINT.search(name):
            return role
    return None
