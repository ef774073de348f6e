import pytest
from hypothesis import HealthCheck, settings
from playwright.sync_api import sync_playwright

from backtrail.replay.chromium import QUIET_FLAGS, can_sandbox, find_chromium
from tests.support.service import make_home, opened

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="module")
def playwright():
    # Not for the whole session: while it is open, its thread cannot start another event loop.
    with sync_playwright() as driver:
        yield driver


@pytest.fixture(scope="module")
def chromium(playwright):
    """Headless Chromium that can resolve loopback names only."""
    loopback_only = (
        "MAP *.localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
    )
    browser = playwright.chromium.launch(
        executable_path=find_chromium(),
        chromium_sandbox=can_sandbox(),
        args=[*QUIET_FLAGS, f"--host-resolver-rules={loopback_only}"],
    )
    yield browser
    browser.close()


@pytest.fixture
def home(tmp_path):
    return make_home(tmp_path / "home")


@pytest.fixture
def backtrail(home):
    with opened(home) as backtrail:
        yield backtrail


def pytest_make_parametrize_id(val, argname):
    """Bytes make poor names, and gzip's hold the time, so parallel workers would disagree."""
    return argname if isinstance(val, bytes) else None
