"""NetCDF files, which are opened unread and closed after each use."""

import warnings
from importlib.util import find_spec
from typing import Any

from pytest_msd.errors import InputError
from pytest_msd.grids.classic import SIGNATURES, require_whole
from pytest_msd.tables.files import File, FileFormat
from pytest_msd.tables.table import Table

_HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"


def open_netcdf(file: File) -> Table:
    """Open a file, or the group of it that `table` names."""
    missing = [name for name in ("xarray", "netCDF4") if not find_spec(name)]
    if missing:
        raise InputError(
            f"{file.origin} is NetCDF, which needs {' and '.join(missing)}, from the [grid] extra. "
            'Install it with: python -m pip install xarray "dask[array]" netCDF4'
        )
    if file.compressed:
        raise InputError(f"{file.origin} is NetCDF inside gzip. Decompress it first.")
    from pytest_msd.grids.table import of_dataset

    require_whole(file.path, file.origin)
    store, dataset = _open_dataset(file)

    def release() -> None:
        # An open file could not be written again. The store reopens it when it is next read.
        store.close()
        if file.stored is None:
            file.require_unchanged()

    try:
        return of_dataset(dataset, file.origin, file.options, release)
    finally:
        store.close()


def _open_dataset(file: File) -> tuple[Any, Any]:
    """Return the store that holds the file open, and its undecoded Dataset."""
    import xarray

    group = file.options.table
    stores: Any = xarray.backends
    try:
        with warnings.catch_warnings(action="ignore"):
            store = stores.NetCDF4DataStore.open(str(file.path), group=group)
            return store, xarray.open_dataset(store, decode_cf=False, cache=False)
    except (OSError, RuntimeError, ValueError, AttributeError) as error:
        if group and "group not found" in str(error):
            raise InputError(
                f"{file.origin} has no group {group!r}. Correct 'table'.", advised_key="table"
            ) from None
        raise InputError(
            f"{file.origin} cannot be read as NetCDF. If it is truncated or damaged, copy or "
            "write it again; if a program is still writing it, wait."
        ) from None


def _is_netcdf(file: File) -> bool:
    return file.head.startswith((*SIGNATURES, _HDF5_SIGNATURE)) or file.name.endswith(
        (".nc", ".nc4")
    )


FORMAT = FileFormat("netcdf", _is_netcdf, open_netcdf)
