"""Files and in-memory tables as columns.

`opening` keeps the files that were read, `formats` chooses a format, and the formats in `text`,
`general`, `simulators` and `grids` find the cells. `tables` hands each column's cells to `column`,
which gives them a type with the help of `numbers`, `dates` and `sentinels`.

To add a format, write a module with a `files.Format` and list it in `formats.FORMATS`.
"""

from pytest_msd.readers.export import columns_of
from pytest_msd.readers.opening import as_table, open_table
from pytest_msd.readers.options import ReadOptions

__all__ = ["ReadOptions", "as_table", "columns_of", "open_table"]
