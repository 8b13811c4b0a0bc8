from pathlib import Path

import pytest

from ordersaga_contracts.message import MODES

pytest.register_assert_rewrite("tests.support")


@pytest.fixture(params=MODES)
def mode(request):
    return request.param


@pytest.fixture(scope="session")
def real_data():
    """A real shop's orders and real addresses, which are kept outside the repository."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("../shared is absent")
    return folder
