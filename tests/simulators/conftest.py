import pytest

from pytest_msd import load
from tests.readers.listing import none_for_nan


@pytest.fixture
def write(tmp_path):
    def write(name, text, encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


@pytest.fixture
def read(write):
    """Load a file into lists, with dates as ISO text and None for no value."""

    def plain(values):
        if values.dtype.kind == "M":
            return [None if t == "NaT" else t.removesuffix(":00.000000") for t in map(str, values)]
        return list(map(none_for_nan, values.tolist()))

    def read(name, text, encoding="utf-8", **source):
        columns = load(write(name, text, encoding), **source)
        return {name: plain(values) for name, values in columns.items()}

    return read
