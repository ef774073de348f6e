import secrets
from functools import cache
from types import SimpleNamespace

import pytest

from backtrail.store import encryption
from tests.support.syncing import Computer, s3_server


@pytest.fixture(scope="session")
def s3():
    with s3_server() as access:
        yield access


@pytest.fixture
def quick_passphrases(monkeypatch):
    """scrypt takes a second on purpose. The tests of the commands use the real one."""
    keys = cache(lambda passphrase: encryption.new_key())

    def decrypt(data, passphrase):
        return encryption.pyrage.decrypt(data, [encryption.Identity.from_str(keys(passphrase))])

    def encrypt(data, passphrase):
        return encryption.encrypt(data, keys(passphrase))

    monkeypatch.setattr(encryption, "scrypt", SimpleNamespace(encrypt=encrypt, decrypt=decrypt))


@pytest.fixture(params=["folder", "bucket"])
def target(request, tmp_path):
    if request.param == "folder":
        return tmp_path / "target", None
    return f"s3://archive/{secrets.token_hex(4)}", request.getfixturevalue("s3")


@pytest.fixture
def computer(tmp_path, target, quick_passphrases):
    """Makes a home of this name, which joins the target unless told otherwise."""
    made = []

    def make(name, *, joins=True, at=None):
        made.append(Computer(tmp_path / name, *((at, None) if at else target)))
        if joins:
            made[-1].join()
        return made[-1]

    yield make
    for each in made:
        each.close()
