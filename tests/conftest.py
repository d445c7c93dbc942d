import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def corpus():
    """The folder of reference files that may not be copied into the project."""
    folder = os.environ.get("EVALARC_REPORT_CORPUS")
    if not folder or not Path(folder).is_dir():
        pytest.skip("EVALARC_REPORT_CORPUS does not name the reference corpus")
    return Path(folder)
