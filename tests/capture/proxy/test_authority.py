import ssl
import stat
from contextlib import suppress

import pytest

from backtrail.capture.proxy.authority import Authority
from backtrail.errors import BacktrailError


def test_each_home_has_one_authority_of_its_own(tmp_path):
    first, other = Authority(tmp_path / "a"), Authority(tmp_path / "b")
    assert Authority(tmp_path / "a").certificate == first.certificate != other.certificate
    assert first.certificate.subject != other.certificate.subject
    assert first.certificate.subject.rfc4514_string().startswith("CN=Backtrail CA")


def test_keys_are_the_owner_s_alone_and_not_in_the_file_that_is_handed_out(tmp_path):
    authority = Authority(tmp_path)
    assert b"PRIVATE" not in authority.certificate_path.read_bytes()
    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.glob("keys/*.pem")} == {0o600}
    assert stat.S_IMODE((tmp_path / "keys").stat().st_mode) == 0o700


def test_a_lost_certificate_comes_back_and_a_damaged_key_is_left_alone(tmp_path):
    path = Authority(tmp_path).certificate_path
    original = path.read_bytes()
    path.unlink()
    assert Authority(tmp_path).certificate_path.read_bytes() == original

    (tmp_path / "keys" / "ca-key.pem").write_text("torn")
    with pytest.raises(BacktrailError, match="is damaged"):
        Authority(tmp_path)
    assert (tmp_path / "keys" / "ca-key.pem").read_text() == "torn"


@pytest.mark.parametrize(
    "host", ["desk.example", "192.0.2.7", "localhost", "::1", "a.b.c.localhost"]
)
def test_the_app_s_certificate_passes_a_strict_client(tmp_path, host):
    authority = Authority(tmp_path)
    server = authority.server_context(["desk.example", "192.0.2.7"])
    client = ssl.create_default_context(cafile=authority.certificate_path)
    client.verify_flags |= ssl.VERIFY_X509_STRICT

    up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
    browser = client.wrap_bio(down, up, server_hostname=host)
    for end in (browser, server.wrap_bio(up, down, server_side=True), browser):
        with suppress(ssl.SSLWantReadError):
            end.do_handshake()
    assert browser.version() == "TLSv1.3"
