"""The text of a PDF, as Chromium's PDFium reads it. pypdf first checks that it is within limits."""

import logging
import re
import threading
from collections import Counter
from contextlib import closing
from io import BytesIO
from typing import Any

import pypdfium2  # type: ignore[import-untyped]
from pypdf import PdfReader, apply_configuration
from pypdf.errors import FileNotDecryptedError, LimitReachedError

from backtrail.errors import BacktrailError, LimitError
from backtrail.page.model import Block
from backtrail.page.outline import tidy
from backtrail.page.plain import paragraph_blocks

MAX_PAGES = 5_000
MAX_STREAM_BYTES = 16 * 2**20
MAX_DRAWN_BYTES = 64 * 2**20  # of drawing instructions, in all pages together
MAX_TEXT_LENGTH = 16 * 2**20

_LIMITS = {
    **{
        f"{kind}_maximum_output_length": MAX_STREAM_BYTES
        for kind in ("zlib", "lzw", "brotli", "run_length", "array_based_stream")
    },
    "page_tree_maximum_entries": 4 * MAX_PAGES,
}
_DRAWN_OBJECT = re.compile(rb"(/[^\s/]{1,127})\s{0,9}Do\b")
_LETTERS = r"[^\W\d]{2,40}"
# PDFium puts a mark of its own in place of a plain hyphen at the end of a line.
_BROKEN_WORD = re.compile(rf"\b({_LETTERS})(?:[\x02\ufffe]|[-\xad\u2010]\n)({_LETTERS})")
_COMPOUND = re.compile(rf"\b(?=({_LETTERS}-{_LETTERS}))")
_PLAIN = str.maketrans(
    {"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "ﬆ": "st", "\x02": "-", "\ufffe": "-"}
)
_NOT_TEXT = re.compile(r"[\0\r\ud800-\udfff]")
_pdfium = threading.Lock()  # it is not safe for threads

# pypdf's warnings quote the file, and logs never hold a page's text.
logging.getLogger("pypdf").setLevel(logging.CRITICAL)


def read_pdf(body: bytes) -> tuple[str, str, list[Block]]:
    """A PDF's title, declared language and blocks."""
    try:
        with apply_configuration(None, **_LIMITS):
            reader = PdfReader(BytesIO(body))
            _check_size(reader)
            title = str((reader.metadata and reader.metadata.title) or "")
            root = reader.root_object
            language = str(root["/Lang"]) if "/Lang" in root else ""
        texts = _page_texts(body)
    except LimitError:
        raise
    except (LimitReachedError, RecursionError):
        raise LimitError("The PDF unpacks to too much or nests too deeply.") from None
    except FileNotDecryptedError:
        raise BacktrailError("The PDF needs a password.") from None
    except Exception:  # pypdf raises all kinds on damaged files, and quotes them
        raise BacktrailError("The PDF is damaged.") from None
    compounds = {word.lower() for text in texts for word in _COMPOUND.findall(text)}
    blocks = [block for text in texts for block in paragraph_blocks(_mend(text, compounds))]
    return tidy(_mend(title, compounds)), language, blocks


def _check_size(reader: PdfReader) -> None:
    if len(reader.pages) > MAX_PAGES:
        raise LimitError(f"The PDF has more than {MAX_PAGES:,} pages.")
    sizes: dict[int, int] = {}
    total = 0
    for page in reader.pages:
        contents = page.get_contents()
        total += _drawn_size(b"" if contents is None else contents.get_data(), page, sizes)
        if total > MAX_DRAWN_BYTES:
            raise LimitError("The PDF has too many drawing instructions.")


def _drawn_size(instructions: bytes, owner: Any, sizes: dict[int, int]) -> int:
    """The size of instructions, with each form as often as they draw it. `sizes` is a cache."""
    total, named = len(instructions), _entry(_entry(owner, "/Resources"), "/XObject")
    for name, count in Counter(_DRAWN_OBJECT.findall(instructions)).items():
        form = _entry(named, name.decode("latin-1"))
        if _entry(form, "/Subtype") == "/Form":
            if id(form) not in sizes:
                sizes[id(form)] = 0  # one that draws itself is not drawn again
                holder = form if "/Resources" in form else owner
                sizes[id(form)] = _drawn_size(form.get_data(), holder, sizes)
            total += count * sizes[id(form)]
    return total


def _entry(dictionary: Any, name: str) -> Any:
    return dictionary[name] if isinstance(dictionary, dict) and name in dictionary else None


def _page_texts(body: bytes) -> list[str]:
    texts, length = [], 0
    with _pdfium, closing(pypdfium2.PdfDocument(body)) as document:
        for page in document:
            with closing(page):
                texts.append(page.get_textpage().get_text_range())
            if (length := length + len(texts[-1])) > MAX_TEXT_LENGTH:
                raise LimitError("The PDF has too much text.")
    return texts


def _mend(text: str, compounds: set[str]) -> str:
    """Join words broken at a line's end.

    The hyphen stays if the document has that compound elsewhere too.
    """

    def mended(word: re.Match[str]) -> str:
        first, second = word.groups()
        is_compound = f"{first}-{second}".lower() in compounds or second.istitle()
        return f"{first}-{second}" if is_compound else first + second

    return _BROKEN_WORD.sub(mended, _NOT_TEXT.sub("", text)).translate(_PLAIN)
