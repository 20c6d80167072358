import pytest


@pytest.fixture(autouse=True)
def _sharing_a_worker(one_worker):
    pass
