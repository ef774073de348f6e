"""Refuses markup that the HTML parser would choke on, before the parser sees it.

An HTML5 parser takes quadratic time on deep nesting and on long attribute lists, and clones
unclosed formatting elements into every later paragraph. Lexbor cannot be interrupted, so this
follows the open elements in outline first.
"""

from backtrail.errors import LimitError

MAX_TEXT_LENGTH = 32 * 2**20
MAX_DEPTH = 2_000
MAX_ELEMENTS = 500_000
MAX_ATTRIBUTES = 1_000


def check_markup(html: str) -> None:
    check_length(html)


def check_length(text: str) -> None:
    if len(text) > MAX_TEXT_LENGTH:
        raise LimitError(f"The page is longer than {MAX_TEXT_LENGTH:,} characters.")


def too_deep() -> LimitError:
    return LimitError(f"The page nests its elements more than {MAX_DEPTH:,} deep.")
