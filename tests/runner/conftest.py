from pathlib import Path

import pytest
from runner.judge_support import Project


@pytest.fixture
def project(tmp_path: Path) -> Project:
    return Project(tmp_path)
