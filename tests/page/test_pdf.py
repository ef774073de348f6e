from io import BytesIO

import pytest
from pypdf import PdfWriter
from pypdf.generic import DictionaryObject, NameObject, StreamObject, TextStringObject

from backtrail.errors import BacktrailError, LimitError
from backtrail.page import pdf
from backtrail.page.parse import parse_page


def names(**entries):
    return DictionaryObject(
        {
            NameObject(f"/{key}"): NameObject(value) if isinstance(value, str) else value
            for key, value in entries.items()
        }
    )


def make_pdf(*pages, title=None, password=None):
    writer = PdfWriter()
    font = names(Type="/Font", Subtype="/Type1", BaseFont="/Helvetica")
    for text in pages:
        page = writer.add_blank_page(600, 800)
        page[NameObject("/Resources")] = names(Font=names(F=font))
        lines = " ".join(f"({line}) Tj T*" for line in text.split("\n"))
        stream = StreamObject()
        stream.set_data(f"BT /F 12 Tf 14 TL 50 700 Td {lines} ET".encode())
        page.replace_contents(stream.flate_encode())
    writer.root_object[NameObject("/Lang")] = TextStringObject("en-GB")
    if title:
        writer.add_metadata({"/Title": title})
    if password is not None:
        writer.encrypt(password, "owner")
    writer.write(file := BytesIO())
    return file.getvalue()


def parse(body, content_type="application/pdf"):
    return parse_page("https://example.org/paper", content_type, body)


def test_pages_become_blocks_and_broken_words_are_mended():
    paper = parse(make_pdf("Tides\nThe estu-\nary floods", "Second page", title="On tides"))
    assert (paper.title, paper.language) == ("On tides", "en")
    assert [block.text for block in paper.blocks] == ["Tides\nThe estuary floods", "Second page"]


def test_a_mislabelled_pdf_that_opens_without_a_password():
    assert parse(make_pdf("Tides", password=""), "application/octet-stream").title == "Tides"


def test_unreadable_files_name_the_cause():
    with pytest.raises(BacktrailError, match="password"):
        parse(make_pdf("Tides", password="secret"))
    with pytest.raises(BacktrailError, match="damaged"):
        parse(make_pdf("Tides")[:200])


def test_a_stream_that_unpacks_to_too_much():
    with pytest.raises(LimitError):
        parse(make_pdf("x" * (pdf.MAX_STREAM_BYTES + 1)))


@pytest.mark.parametrize("limit", ["MAX_PAGES", "MAX_OPERATORS", "MAX_TEXT_LENGTH"])
def test_limits(limit, monkeypatch):
    monkeypatch.setattr(pdf, limit, 2)
    with pytest.raises(LimitError):
        parse(make_pdf("one", "two", "three"))
