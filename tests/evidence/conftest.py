import pytest
from sections.section_support import Desk


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)
