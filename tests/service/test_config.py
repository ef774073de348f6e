import pytest

from backtrail.errors import BacktrailError
from backtrail.service.config import Config


def read(tmp_path, data):
    (tmp_path / "config.toml").write_bytes(data)
    return Config.read(tmp_path / "config.toml")


def test_a_file_from_windows_reads_the_same(tmp_path):
    assert read(tmp_path, b"\xef\xbb\xbfport = 9000\r\nlayout = false\r\n") == Config(
        port=9000, layout=False
    )


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"proxy-port = 1", "no setting proxy-port. Did you mean proxy_port"),
        (b'port = "80"', "port must be a whole number"),
        (b"port = true", "port must be a whole number"),
        (b"proxy_port = 70000", "proxy_port must be from 0 to 65535"),
        (b"host = localhost", "not valid TOML.*line 1"),
        ("port = 1".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_mistake_is_named(tmp_path, data, message):
    with pytest.raises(BacktrailError, match=message):
        read(tmp_path, data)
