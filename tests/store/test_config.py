import pytest

from backtrail.errors import BacktrailError
from backtrail.store.config import Cluster, Config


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
        (b"proxy_port = 70000", "proxy_port must be a whole number from 0 to 65535"),
        (b"host = localhost", "not valid TOML.*line 1"),
        ("port = 1".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_mistake_is_named(tmp_path, data, message):
    with pytest.raises(BacktrailError, match=message):
        read(tmp_path, data)


@pytest.mark.parametrize(
    "data",
    [
        b'opensearch = "https://me:hunter%402@a.test:9200/, https://[::1]/search"',
        b'opensearch = ["HTTPS://a.test:9200", "https://[::1]/search/"]\n'
        b'opensearch_user = "me"\nopensearch_password = "hunter@2"',
    ],
)
def test_a_cluster_is_one_setting_or_several(tmp_path, data):
    config = read(tmp_path, data)
    assert config.cluster == Cluster(
        ("https://a.test:9200", "https://[::1]/search"), "me", "hunter@2"
    )
    assert "hunter" not in f"{config!r} {config.cluster!r} {config.cluster}"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b'opensearch = "me:hunter2@a.test:9200"', "must be addresses such as"),
        (b'opensearch = "https://me:42/hunter2@a.test"', "must be addresses such as"),
        (b'opensearch = "https://me:hunter2#@a.test"', "must be addresses such as"),
        (b'opensearch = "https://me:hunter2"', "must be addresses such as"),
        (b'opensearch = "http://me:hunter2@a.test"', "password would travel in the clear"),
        (b'opensearch = "https://a.test"\nopensearch_password = "hunter2"', "go together"),
        (b'opensearch = "https://me:hunter2@a.test"\nloopback_only = true', "loopback_only is set"),
        (b"opensearch_password = hunter2", "not valid TOML"),
        (b"opensearch_shards = 0", "must be a whole number from 1 to"),
    ],
)
def test_a_mistake_about_a_cluster_is_named_without_its_password(tmp_path, data, message):
    with pytest.raises(BacktrailError, match=message) as raised:
        read(tmp_path, data)
    assert "hunter2" not in str(raised.value).removeprefix(str(tmp_path))
