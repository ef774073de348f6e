"""Finds the web addresses in a line of text, and ends each where a reader would."""

import re
from collections.abc import Iterator

from backtrail.page.urls import resolve

MAX_ADDRESS_LENGTH = 2**15
BULLETS = re.compile(r"^(?:(?:[-*+•>]|\d+[.)]|\[[ xX]\])\s+)+")

_MAX_FILE_LINE = 1000
_START = re.compile(r"https?://", re.IGNORECASE)
_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])")  # Markdown's, and the \/ of JSON
_PICTURE = re.compile(r"""(?:!\[[^\]]*\]\(<?|\b(?:src|icon_uri)=["']?)$""", re.IGNORECASE)
_PAIRS = dict(zip("<\"'`‘“„«‹「『【《〈", ">\"'`’”“»›」』】》〉", strict=True))
_BRACKETS = {")": "(", "]": "[", "}": "{", "）": "（"}
_END = re.compile(
    r"""[\s<>"`“”„«»‹›「」『』【】《》〈〉]|[,;|、，；،(\[（]https?://|\]\(|$""", re.IGNORECASE
)
# The stops and commas of other scripts. Unlike . and , no address is built with them.
_STOPS = "。｡，；：！？…،؛؟۔।॥։።፣။។"
_STOP = re.compile(f"[{_STOPS}]")
_PAUSE = re.compile(f"[、{_STOPS}]")
# Thai, Lao, Burmese, Khmer, Japanese, Chinese and Korean put no space after an address.
_UNSPACED = "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30ff\u3400-\u9fff\uac00-\ud7af]"
_CHANGE_OF_SCRIPT = re.compile(f"(?<=[A-Za-z0-9])(?:（|{_UNSPACED})")
_KOREAN_PARTICLE = re.compile("(?<=[A-Za-z0-9/])(?:에서|으로|입니다|[에을를은는이가로와과의도])$")
_ENDS_UNSPACED = re.compile(f"{_UNSPACED}$")
_EXTENSION = (
    r"\.(?:pdf|[xs]?html?|docx?|xlsx?|pptx?|od[tsp]|txt|md|csv|epub|zip|png|jpe?g|aspx?|php)"
)
_FILE_WITH_SPACES = re.compile(
    rf"https?://[^\s/]++/[^\s?#]*[^\s?#/,;:] (?![-–—|#(]\s)[^\t<>\"?#:|]*{_EXTENSION}(?:[?#]\S*)?",
    re.IGNORECASE,
)
_WHOLE_FILE_NAME = re.compile(rf"\S*{_EXTENSION}\s", re.IGNORECASE)
_MARKDOWN_END = re.compile(r"""\s+["']|[()]""")
_WORDS_FOLLOW = re.compile(r"https?://[^\s/]++/\S*[^\W_] [^\W_](?!.*://)", re.IGNORECASE)


def addresses_in(line: str) -> list[str]:
    """The addresses in a line, except those of pictures that Markdown or HTML embeds."""
    line = BULLETS.sub("", _ESCAPE.sub(r"\1", line)).strip()
    return [url for text in _written(line) if (url := resolve(text.replace("&amp;", "&")))]


def may_be_cut(line: str) -> bool:
    """Whether the words after an address could be its title or the rest of it."""
    line = BULLETS.sub("", line)[:MAX_ADDRESS_LENGTH]
    return bool(_WORDS_FOLLOW.match(line) and not (_is_file(line) or _WHOLE_FILE_NAME.match(line)))


def _written(line: str) -> Iterator[str]:
    """The addresses in a line as they are written, except those of embedded pictures."""
    if _is_file(line):
        yield line
        return
    at = 0
    while found := _START.search(line, at):
        start = found.start()
        before = line[max(start - 300, 0) : start]
        following = _START.search(line, found.end(), start + MAX_ADDRESS_LENGTH)
        limit = following.start() if following else start + MAX_ADDRESS_LENGTH
        text = _enclosed(before, line[start:limit]) or _open_ended(line, start, before)
        at = max(start + len(text), found.end())
        if not _PICTURE.search(before):
            yield text


def _is_file(line: str) -> bool:
    """Whether the whole line is the address of a file with spaces in its name."""
    is_short = len(line) < _MAX_FILE_LINE
    return bool(is_short and _FILE_WITH_SPACES.fullmatch(line) and not _WHOLE_FILE_NAME.match(line))


def _enclosed(before: str, rest: str) -> str:
    """The address up to its closing quote or Markdown bracket; empty if there is none."""
    if before.endswith("]("):
        depth = 1
        for mark in _MARKDOWN_END.finditer(rest):
            depth += 1 if mark[0] == "(" else -1 if mark[0] == ")" else -depth
            if not depth:
                return rest[: mark.start()]
    elif closer := _PAIRS.get(before[-1:]):
        # An apostrophe within a word closes nothing.
        end = re.search(f"{closer}(?![A-Za-z])" if closer in "'’" else closer, rest)
        text = rest[: end.start()] if end else ""
        is_marked_up = before.endswith(("<", '="', "='"))
        if is_marked_up or " " not in text or _is_file(text):
            return text
    return ""


def _open_ended(line: str, start: int, before: str) -> str:
    """The address at `start` that no quote or bracket encloses, without the prose after it."""
    end = _END.search(line, start, start + MAX_ADDRESS_LENGTH)
    text = line[start : end.start() if end else None]
    if line.startswith("|"):  # a row of a Markdown table
        text = text.partition("|")[0]
    # Alone on its line, a final full stop is the address's own, as in /wiki/Apple_Inc.
    if text == line and not _STOP.search(text):
        return _trimmed(text, ",;|、")
    sentence, text = text, _PAUSE.split(text, maxsplit=1)[0]
    if sentence != text or _ENDS_UNSPACED.search(before):
        text = _CHANGE_OF_SCRIPT.split(text, maxsplit=1)[0]
    text = _trimmed(text, ",;|.:!?*" + ("'’" if before.endswith(("'", "‘")) else ""))
    return _KOREAN_PARTICLE.sub("", text)


def _trimmed(address: str, marks: str) -> str:
    """Cut an address at a bracket that it did not open, and strip `marks` from its end."""
    depths = dict.fromkeys(_BRACKETS.values(), 0)
    for bracket in re.finditer(r"[()\[\]{}（）]", address):
        opener = _BRACKETS.get(bracket[0], bracket[0])
        depths[opener] += 1 if opener == bracket[0] else -1
        if depths[opener] < 0:
            address = address[: bracket.start()]
            break
    return address.rstrip(marks)
