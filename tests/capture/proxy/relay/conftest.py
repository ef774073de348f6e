import pytest

from tests.support.proxying import Rig


@pytest.fixture(scope="session")
def shared_rig(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("home")) as rig:
        yield rig


@pytest.fixture
def rig(shared_rig):
    shared_rig.reset()
    return shared_rig


@pytest.fixture(params=[False, True], ids=["http1", "http2"])
def http2(request):
    return request.param
