import io
import os
import pty
import shutil
import subprocess
import tarfile

import pytest
from warcio.archiveiterator import ArchiveIterator

from backtrail.sync.interface import SyncInterface
from tests.support.exchanges import page
from tests.support.service import Service, eventually, make_home, run, run_json, write_warc
from tests.support.syncing import PASSPHRASE

URL = "https://garden.test/compost"


@pytest.fixture
def laptop(tmp_path, monkeypatch):
    monkeypatch.setenv("BACKTRAIL_PASSPHRASE", PASSPHRASE)
    home = make_home(tmp_path / "laptop")
    run(home, "import", write_warc(tmp_path / "in.warc.gz", page(URL, "Turn the heap weekly.")))
    return home


def age_with_passphrase(*arguments):
    """The age program reads a passphrase only from a terminal."""
    master, terminal = pty.openpty()
    command = ["setsid", "--ctty", "--wait", "age", "--decrypt", *arguments]
    with subprocess.Popen(command, stdin=terminal, stdout=subprocess.PIPE) as age:
        assert b"passphrase" in os.read(master, 1000)
        os.write(master, f"{PASSPHRASE}\n".encode())
        plain = age.stdout.read()
    os.close(master)
    os.close(terminal)
    assert age.returncode == 0
    return plain


def test_the_age_program_alone_gives_the_warc_files_back(laptop, tmp_path):
    target, key = tmp_path / "target", tmp_path / "key.txt"
    assert "Sent 1 record" in run(laptop, "sync", "join", target).out
    key.write_bytes(age_with_passphrase(target / "key.age"))
    (segment,) = target.glob("records/*.age")
    plain = tmp_path / "plain.warc.gz"
    subprocess.run(["age", "--decrypt", "--identity", key, "--output", plain, segment], check=True)
    with plain.open("rb") as file:
        records = (
            each
            for each in ArchiveIterator(file, check_digests="raise")
            if each.rec_type == "response"
        )
        assert [b"Turn the heap" in each.content_stream().read() for each in records] == [True]
    assert run_json(make_home(tmp_path / "other"), "import", plain)["visits"] == 1


def test_a_running_service_joins_a_bucket_and_syncs_by_itself(laptop, tmp_path, s3, monkeypatch):
    desktop, bucket = make_home(tmp_path / "desktop"), "s3://archive/commands"
    with Service(desktop) as service:  # started without the bucket's keys
        monkeypatch.setenv("AWS_ENDPOINT_URL", s3.endpoint)
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
            monkeypatch.delenv(name, raising=False)
        assert "needs AWS_ACCESS_KEY_ID" in run(laptop, "sync", "join", bucket, status=2).err
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", s3.access_key_id)
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", s3.secret_access_key)
        run(laptop, "sync", "join", bucket, "--name", "Laptop")

        monkeypatch.setenv("BACKTRAIL_PASSPHRASE", "not the passphrase")
        (line,) = run(desktop, "sync", "join", bucket, status=1).err.splitlines()
        assert "passphrase is wrong" in line
        monkeypatch.setenv("BACKTRAIL_PASSPHRASE", PASSPHRASE)
        run(desktop, "sync", "join", bucket, "--name", "Desktop")
        assert [each["url"] for each in service.search("heap")] == [URL]

        assert "on Laptop" in run(desktop, "forget", "--url", URL, "--yes").out
        eventually(lambda: service.client.get(SyncInterface).status().to_send == 0)
    run(laptop, "sync", "now")
    assert run_json(laptop, "status")["pages"] == 0
    assert [each["name"] for each in run_json(laptop, "sync", "status")["devices"]] == [
        "Laptop",
        "Desktop",
    ]


def test_an_encrypted_backup_is_read_by_restore_and_by_age(laptop, tmp_path, monkeypatch):
    backup = tmp_path / "backup.zip"
    run(laptop, "backup", "--encrypt", backup)
    assert b"settings.sqlite" not in backup.read_bytes()
    shutil.unpack_archive(backup, tmp_path, "zip")
    plain = age_with_passphrase("--identity", tmp_path / "key.age", tmp_path / "backup.tar.age")
    with tarfile.open(fileobj=io.BytesIO(plain)) as tar:
        assert "settings.sqlite" in tar.getnames()
    new = make_home(tmp_path / "new")
    monkeypatch.setenv("BACKTRAIL_PASSPHRASE", "not the passphrase")
    assert "passphrase is wrong" in run(new, "restore", backup, status=1).err
    monkeypatch.setenv("BACKTRAIL_PASSPHRASE", PASSPHRASE)
    data = bytearray(backup.read_bytes())
    data[len(data) // 2] ^= 1
    (tmp_path / "altered.zip").write_bytes(data)
    assert "not a whole" in run(new, "restore", tmp_path / "altered.zip", status=1).err
    assert run_json(new, "restore", backup) == {"pages": 1}
