"""Damaged settings and a lost key are explained, and there is a deliberate way on."""

import shutil

import pytest

from backtrail.errors import DamageError
from tests.support.service import opened, run, run_json, traces
from tests.upkeep.test_damaged_records import OF_THE_SECRET, forget
from tests.upkeep.test_repair import ruin


def damage_table(home, name):
    """Overwrite the start of a table's first page in the settings."""
    with opened(home) as backtrail:
        sql = "SELECT rootpage FROM sqlite_master WHERE name = ?"
        number = backtrail.settings.value(sql, [name])
    with home.settings.open("r+b") as file:
        file.seek((number - 1) * 2048)
        file.write(b"rot")


def test_damaged_settings_are_named_and_their_last_good_copy_is_put_back(filled):
    run(filled, "rules", "add", "private.test")
    with opened(filled) as backtrail:
        forget(backtrail, site="secret.test")
    assert traces(filled.path, *OF_THE_SECRET) == []
    ruin(filled.settings)
    said = run(filled, "check", status=1).out
    assert "settings.sqlite is damaged" in said
    assert "repair --settings" in said
    assert "--yes" in run(filled, "repair", "--settings", status=2).err
    run(filled, "repair", "--settings", "--yes")
    assert "private.test" in run(filled, "rules").out


def test_check_finds_damage_that_opening_does_not_meet(filled):
    damage_table(filled, "erased_times")
    copy = (filled.path / "settings.last-good.sqlite").read_bytes()
    assert "settings.sqlite is damaged" in run(filled, "check", status=1).out
    assert (filled.path / "settings.last-good.sqlite").read_bytes() == copy


def test_emptied_settings_are_not_taken_for_new_ones(filled):
    filled.settings.write_bytes(b"")
    with pytest.raises(DamageError, match="empty"), opened(filled):
        pass
    run(filled, "repair", "--new-settings", "--yes")
    with opened(filled) as backtrail:
        assert backtrail.archive.catalog.count_pages() == 3


def test_missing_settings_come_back_from_their_copy(filled):
    with opened(filled) as backtrail:
        backtrail.settings.execute("INSERT INTO expiry VALUES (1, 9999, NULL)")
    filled.settings.unlink()
    with opened(filled) as backtrail:
        assert backtrail.settings.value("SELECT days FROM expiry") == 9999


@pytest.mark.parametrize("written", [None, "", "ab" * 24])
def test_a_lost_key_is_noticed_and_can_be_put_back(filled, tmp_path, written):
    copy = shutil.move(filled.key_path, tmp_path)
    if written is not None:
        filled.key_path.write_text(written)
    with pytest.raises(DamageError, match="forgotten pages back"), opened(filled):
        pass
    assert filled.key_path.exists() == (written is not None)
    shutil.move(copy, filled.key_path)
    with opened(filled) as backtrail:
        assert backtrail.archive.catalog.count_pages() == 3


def test_going_on_without_the_key_is_deliberate(filled):
    (file,) = filled.path.glob("warc/*")
    data = file.read_bytes()
    with opened(filled) as backtrail:
        forget(backtrail, site="secret.test")
    filled.key_path.unlink()
    assert "keys/key is missing" in run(filled, "check", status=1).out
    run(filled, "repair", "--new-key", status=2)
    run(filled, "repair", "--new-key", "--yes")
    file.write_bytes(data)
    assert run_json(filled, "status")["pages"] == 2


@pytest.mark.parametrize(
    ("name", "export"), [("settings.sqlite", "a.warc"), ("keys/key", "a.wacz")]
)
def test_records_can_always_be_exported(filled, tmp_path, name, export):
    (file,) = filled.path.glob("warc/*")
    data = file.read_bytes()
    with opened(filled) as backtrail:
        forget(backtrail, site="secret.test")
    file.write_bytes(data)
    ruin(filled.path / name)
    (folder := tmp_path / "exports").mkdir()
    assert name in run(filled, "export", folder / export).err
    assert traces(folder, "nightingale") == [export]
    assert traces(folder, *OF_THE_SECRET) == []


@pytest.mark.parametrize("is_forgetting", [False, True])
def test_damaged_settings_are_blamed_on_a_forget_only_if_one_was_under_way(
    filled, caplog, is_forgetting
):
    damage_table(filled, "due_erasures")
    if is_forgetting:
        filled.journal.write_text('{"format": 2, "erasure": {"captures": []}, "plans": {}}')
    with opened(filled):
        assert "settings.sqlite is damaged" in caplog.text
        assert ("interrupted forget" in caplog.text) == is_forgetting
