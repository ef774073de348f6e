"""Archive files as other tools write them, faults included."""

import gzip
import io
import zipfile
from collections import defaultdict

from backtrail.capture.importers.reading import Reader, read_exchanges
from backtrail.store.exchange import Exchange

KEY = b"key"
HTML_HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n"


def record(kind, url, block, **fields):
    """`Concurrent_To="x"` becomes the field WARC-Concurrent-To."""
    fields = {"Type": kind, "Date": "2020-01-02T03:04:05Z"} | fields
    lines = "".join(f"WARC-{name.replace('_', '-')}: {value}\r\n" for name, value in fields.items())
    address = url if isinstance(url, bytes) else url.encode()
    head = b"WARC/1.0\r\n%bWARC-Target-URI: %b\r\n" % (lines.encode(), address)
    return b"%bContent-Length: %d\r\n\r\n%b\r\n\r\n" % (head, len(block), block)


def response(name, body=b"<p>text", **fields):
    return record("response", f"https://a.example/{name}", HTML_HEAD + body, **fields)


def gzipped(*records):
    return b"".join(gzip.compress(one, 1, mtime=0) for one in records)


def zipped(members, compression=zipfile.ZIP_STORED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as container:
        for name, content in members.items():
            container.writestr(name, content)
    return buffer.getvalue()


def read(path, content=None):
    """A file's exchanges and its problems."""
    if content is not None:
        path.write_bytes(content)
    items = list(read_exchanges(path, KEY))
    exchanges = [item for item in items if isinstance(item, Exchange)]
    return exchanges, [item for item in items if not isinstance(item, Exchange)]


def names(exchanges):
    return [exchange.url.rpartition("/")[2] for exchange in exchanges]


def read_items(*paths):
    """All that the readers make of files and folders, by the name of its class."""
    items = defaultdict(list)
    for item in Reader(paths, KEY).items():
        items[type(item).__name__].append(item)
    return items


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder
