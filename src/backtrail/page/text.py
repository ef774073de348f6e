"""Bytes to text, as a browser reads them."""

from w3lib.encoding import html_to_unicode


def decode_text(body: bytes, content_type: str) -> str:
    return html_to_unicode(content_type, body)[1]
