import socket

from backtrail.app.session import session
from backtrail.upkeep.doctor import examine
from tests.support.service import make_home


def levels(home):
    return {finding.subject: finding for finding in examine(home, session(home))}


def test_a_sound_machine_passes(tmp_path):
    found = levels(make_home(tmp_path, port=0, proxy_port=0))
    assert list(found) == ["folder", "ports", "certificate", "browser", "model", "disk"]
    assert {found[subject].level for subject in list(found)[:5]} == {"ok"}


def test_each_fault_comes_with_its_cure(tmp_path, monkeypatch):
    monkeypatch.setenv("BACKTRAIL_CHROMIUM", "false")
    monkeypatch.setenv("BACKTRAIL_MODELS", str(tmp_path / "models"))
    with socket.create_server(("127.0.0.1", 0)) as taken:
        found = levels(make_home(tmp_path, port=0, proxy_port=taken.getsockname()[1], meaning=True))
    assert "in use. Set another proxy_port" in found["ports"].text
    assert "does not start" in found["browser"].text
    assert "index --only meaning" in found["model"].cure


def test_a_broken_config_is_named(tmp_path):
    home = make_home(tmp_path, prot=1)
    (finding,) = examine(home, session(home))
    assert (finding.level, "Did you mean port?" in finding.text) == ("fault", True)
