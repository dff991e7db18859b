"""Files and in-memory tables as columns.

To add a format, write a module with a `files.Format` and list it in `formats.FORMATS`.
"""

from pytest_msd.readers.export import columns_of
from pytest_msd.readers.opening import as_table, open_table
from pytest_msd.readers.options import ReadOptions

__all__ = ["ReadOptions", "as_table", "columns_of", "open_table"]
