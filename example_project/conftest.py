import os

import pytest
from models import BUGS


def pytest_configure():
    # A misspelt bug would otherwise pass, and seem to have slipped through the gate.
    if (chosen := os.environ.get("BUG")) and chosen not in BUGS:
        raise pytest.UsageError(f"BUG={chosen} is unknown. Choose from: {', '.join(BUGS)}.")
