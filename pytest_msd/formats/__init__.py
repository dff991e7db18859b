"""One module for each format. A format only finds the cells, and `tables` gives them meaning."""

from pytest_msd.formats.opening import as_table, open_table

__all__ = ["as_table", "open_table"]
