import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference_data():
    """The folder that holds reference/ (values from R) and formats/ (real files)."""
    if not (folder := os.environ.get("MSD_REFERENCE_DATA")):
        pytest.skip("MSD_REFERENCE_DATA does not name a folder of reference data")
    return Path(folder)
