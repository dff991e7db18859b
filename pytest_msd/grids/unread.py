"""Objects that stand for values which are yet to be read, and that numpy would read wrongly."""

from typing import Any

from pytest_msd.grids.dask import compute_if_lazy


def read_if_unread(values: Any) -> Any:
    """Return a netCDF4 Variable as a masked array, and a Dask frame or Series as pandas' own.

    `numpy.asarray` would drop the mask of the one and the index of the other. Anything else is
    returned as it is.
    """
    # Libraries are known by name, so that none is imported for a user who lacks it.
    module = type(values).__module__
    if module.startswith("netCDF4") and hasattr(values, "shape"):
        return values[...]
    if module.startswith(("dask.dataframe", "dask_expr")):
        return compute_if_lazy(values)
    return values
