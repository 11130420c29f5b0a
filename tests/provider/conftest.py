import pytest

from sandbox.tools.dead_end import dead_end
from sandbox.tools.programs import conda_prefix
from tests.provider.tofu import Tofu


@pytest.fixture(scope="session")
def tofu(tmp_path_factory):
    return Tofu(conda_prefix(), tmp_path_factory.mktemp("tofu"), dead_end())
