"""A video's captions as blocks, each of which starts with its time.

It reads WebVTT, SubRip and TTML, YouTube's JSON and XML, and Bilibili's JSON.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from html import unescape

import msgspec

from backtrail.page.model import Block
from backtrail.page.outline import tidy

TIME_MARK = re.compile(r"\[(?:\d+:)?\d+:\d\d\] ")

_LENGTH = 220  # a block fits a snippet, so its time is always shown
_PAUSE = 20  # seconds between the starts of two cues, after which a new block begins
_LONGEST = 10**6  # seconds
_CUE = re.compile(r"^[ \t]*((?:\d{1,6}:)?\d\d?:\d\d[.,]\d+)[ \t]*-->.*\n((?:.+\n?)*)", re.MULTILINE)
_XML = re.compile(r"<(?:\w+:)?(?:tt|timedtext|transcript)[\s>]")
_ELEMENT = re.compile(r"<(?:\w+:)?(?:p|text)\s([^<>]*)>")
_ELEMENT_END = re.compile(r"</(?:\w+:)?(?:p|text)>")
_START = re.compile(r"""\b(begin|start|t)=["']([\d:.]{1,30})([a-z]*)""")
_RATE = re.compile(r"""\b(tick|frame)Rate=["']([1-9]\d{0,12})""")
_BREAK = re.compile(r"<(?:\w+:)?br\b[^<>]*>")
_TAG = re.compile(r"<[^<>]*>|\{\\[^{}]*\}")

Cue = tuple[float, str]  # its start in seconds, and its text


class _Segment(msgspec.Struct):
    utf8: str = ""


class _Event(msgspec.Struct, rename={"milliseconds": "tStartMs"}):
    milliseconds: float = 0
    segs: list[_Segment] = []


class _Line(msgspec.Struct, rename={"seconds": "from"}):
    seconds: float
    content: str


class _Json(msgspec.Struct):
    events: list[_Event] = []  # YouTube
    body: list[_Line] = []  # Bilibili


def read_cues(text: str) -> list[Cue]:
    """Each caption's start and text. Empty if `text` is in no format of captions."""
    text = text.lstrip("\ufeff \r\n")
    read = _json_cues if text.startswith("{") else _xml_cues if text.startswith("<") else _text_cues
    return [
        (start, line)
        for start, lines in read(text)
        for line in map(tidy, lines.splitlines())
        # A player's preview pictures come in the same format.
        if line and 0 <= start < _LONGEST and "#xywh=" not in line
    ]


def caption_blocks(cues: Iterable[Cue]) -> list[Block]:
    texts: list[str] = []
    last_start, last_line = 0.0, ""
    for start, line in cues:
        if line == last_line:  # captions that scroll repeat each line
            continue
        if texts and 0 <= start - last_start < _PAUSE and len(texts[-1]) + len(line) < _LENGTH:
            texts[-1] += f" {line}"
        else:
            minutes, seconds = divmod(int(start), 60)
            clock = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else minutes
            texts.append(f"[{clock}:{seconds:02}] {line}")
        last_start, last_line = start, line
    return list(map(Block, texts))


def _text_cues(text: str) -> Iterator[Cue]:
    for start, lines in _CUE.findall(text.replace("\r\n", "\n").replace("\r", "\n")):
        yield _seconds(start.replace(",", ".")), unescape(_TAG.sub("", lines))


def _json_cues(text: str) -> Iterator[Cue]:
    with suppress(msgspec.DecodeError, RecursionError):
        captions = msgspec.json.decode(text, type=_Json)
        for event in captions.events:
            yield event.milliseconds / 1000, "".join(segment.utf8 for segment in event.segs)
        yield from ((line.seconds, line.content) for line in captions.body)


def _xml_cues(text: str) -> Iterator[Cue]:
    head, *elements = _ELEMENT.split(text)
    if not _XML.search(head):
        return
    rates = {"tick": "1", "frame": "30"} | dict(_RATE.findall(head))
    units = {"h": 3600, "m": 60, "ms": 0.001, "t": 1 / int(rates["tick"])}
    units["f"] = 1 / int(rates["frame"])
    for attributes, rest in zip(elements[::2], elements[1::2], strict=True):
        name, value, unit = (
            match.groups() if (match := _START.search(attributes)) else ("", "0", "")
        )
        content = unescape(_TAG.sub("", _BREAK.sub("\n", _ELEMENT_END.split(rest, 1)[0])))
        if name == "start":  # YouTube's oldest format escapes its text twice
            content = unescape(content)
        yield _seconds(value) * units.get("ms" if name == "t" else unit, 1), content


def _seconds(clock: str) -> float:
    """Read a clock time of up to three parts. Frames may follow, and are ignored."""
    seconds = 0.0
    with suppress(ValueError):
        for part in clock.split(":")[:3]:
            seconds = seconds * 60 + float(part)
    return seconds
