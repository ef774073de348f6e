import io
import os
import signal
import subprocess
import sys
import tarfile

import pytest

from backtrail.errors import NewerFormatError
from backtrail.store.backup import restore
from backtrail.upkeep.service import Upkeep
from tests.support.service import make_home, opened

KILLED = """
import os, signal, sys, tarfile
from backtrail.app.main import main
if sys.argv.pop(1) == "named":
    vars(os).pop("O_TMPFILE", None)
add = tarfile.TarFile.addfile
def add_and_die(tar, member, file):
    add(tar, member, file)
    if member.name.startswith("warc/"):
        os.kill(os.getpid(), signal.SIGKILL)
tarfile.TarFile.addfile = add_and_die
main()
"""


@pytest.mark.parametrize("files", ["unnamed", "named"])
def test_a_killed_backup_leaves_nothing(filled, tmp_path, files):
    (folder := tmp_path / "backups").mkdir()
    arguments = [files, "--home", filled.path, "backup", folder / "backup.tar"]
    done = subprocess.run([sys.executable, "-c", KILLED, *arguments], check=False)
    assert done.returncode == -signal.SIGKILL
    if files == "named" or not hasattr(os, "O_TMPFILE"):
        with opened(filled):
            pass
    assert list(folder.iterdir()) == []


def test_a_backup_has_a_version_and_no_key_of_the_authority(filled, tmp_path):
    with opened(filled) as backtrail:
        backtrail.get(Upkeep).status()  # makes the authority
        backtrail.get(Upkeep).back_up(tmp_path / "backup.tar")
    assert b"PRIVATE KEY" in (filled.path / "keys" / "ca-key.pem").read_bytes()
    assert b"PRIVATE KEY" not in (tmp_path / "backup.tar").read_bytes()
    with tarfile.open(tmp_path / "backup.tar") as tar:
        assert tar.extractfile("format").read() == b"2\n"


def test_a_newer_backup_is_refused(tmp_path):
    with tarfile.open(tmp_path / "backup.tar", "w") as tar:
        member = tarfile.TarInfo("format")
        member.size = 2
        tar.addfile(member, io.BytesIO(b"3\n"))
    with pytest.raises(NewerFormatError):
        restore(tmp_path / "backup.tar", make_home(tmp_path / "home"))
