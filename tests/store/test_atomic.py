import os

from backtrail.store.atomic import write_atomically


def test_a_link_stays_and_its_target_is_written(tmp_path):
    link, real = tmp_path / "link", tmp_path / "real"
    link.symlink_to("real")
    for data in (b"made", b"replaced"):
        write_atomically(link, data)
        assert (link.is_symlink(), real.read_bytes()) == (True, data)


def test_a_pipe_is_written_to(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_atomically(pipe, b"data")
        assert (pipe.is_fifo(), reader.read()) == (True, b"data")
