import pytest
from core.samples import Desk


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)
