import subprocess
import sys

from tests.support.exchanges import page
from tests.support.service import write_warc

SCRIPT = """
import sys
from datetime import datetime
from backtrail.api import open_archive

with open_archive(sys.argv[1]) as archive:
    print(archive.import_files(sys.argv[2]).visits)
    (page,) = archive.search("herons", until=datetime(2026, 6, 1))
    print(page.url, page.visited.isoformat())
    print(archive.markdown(page.url))
"""


def test_a_plain_script_imports_searches_and_reads(home, tmp_path):
    text = "Grey <b>herons</b> stand <a href=/still>still</a>. <img src=/a.png>"
    file = write_warc(tmp_path / "a.warc.gz", page("https://a.test/", text, title="Birds"))
    (tmp_path / "script.py").write_text(SCRIPT)
    printed = subprocess.check_output([sys.executable, tmp_path / "script.py", home.path, file])
    assert printed.decode().splitlines() == [
        "1",
        "https://a.test/ 2026-03-01T12:00:00+00:00",
        "# Birds",
        "",
        "Grey **herons** stand [still](https://a.test/still).",
    ]
