"""The text of a PDF."""

import logging
import re
from io import BytesIO

from pypdf import PageObject, PdfReader, apply_configuration
from pypdf.errors import FileNotDecryptedError, LimitReachedError

from backtrail.errors import BacktrailError, LimitError
from backtrail.page.model import Block
from backtrail.page.outline import tidy
from backtrail.page.plain import paragraph_blocks

MAX_PAGES = 5_000
MAX_STREAM_BYTES = 16 * 2**20
MAX_OPERATORS = 3_000_000  # drawing instructions, in all pages together
MAX_TEXT_LENGTH = 16 * 2**20

_LIMITS = {
    **{
        f"{kind}_maximum_output_length": MAX_STREAM_BYTES
        for kind in ("zlib", "lzw", "brotli", "run_length", "array_based_stream")
    },
    "page_tree_maximum_entries": 4 * MAX_PAGES,
}
_BROKEN_WORD = re.compile(r"(?<=[^\W\d]{2})[-\xad]\n(?=[a-zß-öø-ÿа-я])")
_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "ﬆ": "st"})
_NOT_TEXT = re.compile(r"[\0\ud800-\udfff]")

# pypdf's warnings quote the file, and logs never hold a page's text.
logging.getLogger("pypdf").setLevel(logging.CRITICAL)


def read_pdf(body: bytes) -> tuple[str, str, list[Block]]:
    """Its title, declared language and blocks."""
    try:
        with apply_configuration(None, **_LIMITS):
            reader = PdfReader(BytesIO(body))
            if len(reader.pages) > MAX_PAGES:
                raise LimitError(f"The PDF has more than {MAX_PAGES:,} pages.")
            texts = list(map(_Extractor().text_of, reader.pages))
            title = str((reader.metadata and reader.metadata.title) or "")
            root = reader.root_object
            language = str(root["/Lang"]) if "/Lang" in root else ""
    except LimitError:
        raise
    except (LimitReachedError, RecursionError):
        raise LimitError("The PDF unpacks to too much or nests too deeply.") from None
    except FileNotDecryptedError:
        raise BacktrailError("The PDF needs a password.") from None
    except Exception:  # pypdf raises all kinds on damaged files, and quotes them
        raise BacktrailError("The PDF is damaged.") from None
    blocks = [block for text in texts for block in paragraph_blocks(_mend(text))]
    return tidy(_mend(title)), language, blocks


class _Extractor:
    """Counts across pages, since they can all share one small stream."""

    def __init__(self) -> None:
        self._operators = self._length = 0

    def text_of(self, page: PageObject) -> str:
        text = page.extract_text(visitor_operand_before=self._count)
        self._length += len(text)
        self._count()
        return text

    def _count(self, *_: object) -> None:
        self._operators += 1
        if self._operators > MAX_OPERATORS or self._length > MAX_TEXT_LENGTH:
            raise LimitError("The PDF has too much text or too many drawing instructions.")


def _mend(text: str) -> str:
    return _BROKEN_WORD.sub("", _NOT_TEXT.sub("", text).translate(_LIGATURES))
