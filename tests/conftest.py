import pytest
from hypothesis import HealthCheck, settings
from playwright.sync_api import expect, sync_playwright

from tests.support.browsing import launch_options
from tests.support.service import make_home, opened

pytest_plugins = ["tests.support.app", "tests.support.workers"]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def playwright():
    # Not for the whole session: while it is open, its thread cannot start another event loop.
    with sync_playwright() as driver:
        yield driver


@pytest.fixture(scope="module")
def chromium(playwright):
    browser = playwright.chromium.launch(**launch_options())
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
