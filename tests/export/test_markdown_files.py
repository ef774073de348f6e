import pytest

from backtrail.errors import DamageError
from backtrail.export.markdown_files import MarkdownPage, update_folder
from backtrail.store.entries import Visit
from backtrail.store.exchange import Source
from tests.support.exchanges import NOON

VISIT = Visit("a" * 32, "https://river.test/", "river.test/", NOON, Source.BROWSED)


def export(folder, text):
    update_folder(folder, [MarkdownPage(VISIT, "Otters", text)])
    return next(folder.glob("*.md"))


@pytest.mark.parametrize(
    "saved", [b"One\r\nTwo\r\n", b"\xef\xbb\xbfOne\nTwo\n", b"One\nTwo", b"One\nTwo\n\n \n"]
)
def test_a_file_that_an_editor_only_saved_again_goes_with_its_star(tmp_path, saved):
    (path := export(tmp_path, "One\nTwo\n")).write_bytes(saved)
    assert update_folder(tmp_path, []).removed == 1
    assert not path.exists()


def test_what_was_added_on_windows_stays_through_an_update(tmp_path):
    export(tmp_path, "One\n").write_bytes(b"One\r\n\r\nMine")
    assert export(tmp_path, "Two\n").read_bytes() == b"Two\n\nMine\n"


@pytest.mark.parametrize("name", ["", "../other.md", "a\\u0000.md"])
def test_a_manifest_that_names_no_file_of_the_folder_is_refused(tmp_path, name):
    entry = f'{{"name": "{name}", "size": 0, "digest": ""}}'
    (tmp_path / ".backtrail.json").write_text(f'{{"files": {{"a": {entry}}}}}')
    with pytest.raises(DamageError, match="is damaged"):
        update_folder(tmp_path, [])
