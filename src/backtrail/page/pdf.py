"""The text of a PDF."""

import logging
import re
from io import BytesIO

from pypdf import PdfReader
from pypdf.errors import FileNotDecryptedError, LimitReachedError

from backtrail.errors import BacktrailError, LimitError
from backtrail.page.model import Block
from backtrail.page.outline import tidy
from backtrail.page.plain import paragraph_blocks

MAX_PAGES = 5_000

_BROKEN_WORD = re.compile(r"(?<=[^\W\d]{2})[-\xad]\n(?=[a-zß-öø-ÿа-я])")

# pypdf's warnings quote the file, and logs never hold a page's text.
logging.getLogger("pypdf").setLevel(logging.CRITICAL)


def read_pdf(body: bytes) -> tuple[str, str, list[Block]]:
    """Its title, declared language and blocks."""
    try:
        reader = PdfReader(BytesIO(body))
        if len(reader.pages) > MAX_PAGES:
            raise LimitError(f"The PDF has more than {MAX_PAGES:,} pages.")
        texts = [page.extract_text() for page in reader.pages]
        title = str((reader.metadata and reader.metadata.title) or "")
        language = str(reader.root_object.get("/Lang", ""))
    except LimitError:
        raise
    except (LimitReachedError, RecursionError) as error:
        raise LimitError("The PDF unpacks to too much or nests too deeply.") from error
    except FileNotDecryptedError as error:
        raise BacktrailError("The PDF needs a password.") from error
    except Exception as error:  # pypdf raises all kinds on damaged files
        raise BacktrailError("The PDF is damaged.") from error
    blocks = [block for text in texts for block in paragraph_blocks(_BROKEN_WORD.sub("", text))]
    return tidy(title), language, blocks
