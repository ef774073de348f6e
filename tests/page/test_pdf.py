from contextlib import closing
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


def test_a_compound_keeps_its_hyphen_at_the_end_of_a_line():
    paper = parse(make_pdf("A long-term plan for Anglo-\nSaxon and long-\nterm sites"))
    assert paper.blocks[0].text == "A long-term plan for Anglo-Saxon and long-term sites"


def test_a_page_that_a_browser_printed_reads_as_it_looks(chromium):
    columns = "A tide moni&shy;toring sta&shy;tion keeps in&shy;for&shy;ma&shy;tion " * 4
    lines = ["הספרייה החדשה נפתחה אתמול", "The official record"]
    with closing(chromium.new_page()) as tab:
        tab.set_content(
            f"<div style='columns: 2; width: 400px; text-align: justify'>{columns}</div>"
            f"<p dir=rtl>{lines[0]}<p>{lines[1]}"
        )
        text = " ".join(block.text for block in parse(tab.pdf()).blocks)
    assert text.split() == " ".join([columns.replace("&shy;", ""), *lines]).split()


def test_forms_count_as_often_as_they_are_drawn():
    writer, drawn = PdfWriter(), None
    for _ in range(12):
        form = StreamObject()
        form.set_data(b"/X Do " * 10)
        form.update(names(Subtype="/Form", Resources=names(XObject=names(**drawn or {}))))
        drawn = {"X": writer._add_object(form)}
    page = writer.add_blank_page(600, 800)
    page[NameObject("/Resources")] = names(XObject=names(**drawn))
    page.replace_contents(form.flate_encode())
    writer.write(file := BytesIO())
    with pytest.raises(LimitError):
        parse(file.getvalue())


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


@pytest.mark.parametrize("limit", ["MAX_PAGES", "MAX_DRAWN_BYTES", "MAX_TEXT_LENGTH"])
def test_limits(limit, monkeypatch):
    monkeypatch.setattr(pdf, limit, 2)
    with pytest.raises(LimitError):
        parse(make_pdf("one", "two", "three"))
