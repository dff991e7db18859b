"""NetCDF files, which are opened unread and closed after each use."""

import warnings
from importlib.util import find_spec
from math import prod
from typing import Any

from pytest_msd.errors import InputError, listing, suggestion
from pytest_msd.formats.netcdf_groups import drop_paths, find_outer_variables, list_groups
from pytest_msd.grids.classic import SIGNATURES, require_whole
from pytest_msd.tables.files import BYTES_PER_CELL, File, FileFormat
from pytest_msd.tables.table import Table

_HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_MOST_EXPANSION = 2000
"""zlib packs a constant about 1,000-fold, so only cells that were never written go further."""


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
    stores: dict[str, Any] = {}

    def close() -> None:
        for store in stores.values():
            store.close()

    def release() -> None:
        # An open file could not be written again. A store reopens it when it is next read.
        close()
        if file.stored is None:
            file.require_unchanged()

    try:
        return of_dataset(_open_dataset(file, stores), file.origin, file.options, release)
    finally:
        close()


def _open_dataset(file: File, stores: dict[str, Any]) -> Any:
    """Return the undecoded Dataset. What holds each group open is added to `stores`, by path."""
    import xarray

    backends: Any = xarray.backends

    def open_group(path: str, names: list[str]) -> Any:
        if path not in stores:
            stores[path] = backends.NetCDF4DataStore.open(str(file.path), group=path)
        others = [name for name in stores[path].ds.variables if name not in names]
        return xarray.open_dataset(
            stores[path], decode_cf=False, cache=False, drop_variables=others
        )

    try:
        with warnings.catch_warnings(action="ignore"):
            stores["/"] = backends.NetCDF4DataStore.open(str(file.path))
            group = _choose_group(stores["/"].ds, file)
            outer = find_outer_variables(group)
            _limit_cells([*group.variables.values(), *outer], file)
            dataset = open_group(group.path, list(group.variables))
            for variable in outer:
                name = variable.name
                dataset[name] = open_group(variable.group().path, [name]).variables[name]
    except InputError:
        raise
    except (OSError, RuntimeError, ValueError, AttributeError):
        raise InputError(
            f"{file.origin} cannot be read as NetCDF. If it is truncated or damaged, copy or "
            "write it again; if a program is still writing it, wait."
        ) from None
    for variable in dataset.variables.values():
        drop_paths(variable.attrs)
    return dataset


def _choose_group(root: Any, file: File) -> Any:
    """Return the netCDF4 group that `table` names, or else the root."""
    groups = {group.path.strip("/"): group for group in list_groups(root)}
    path = (file.options.table or "").strip("/")
    filled = [name for name, group in groups.items() if _has_data(group)]
    if path not in groups:
        raise InputError(
            f"{file.origin} has no group {path!r}. Correct 'table'. {suggestion(path, filled)}",
            advised_key="table",
        )
    if filled and path not in filled:
        place = f"the group {path!r}" if path else "its root"
        raise InputError(
            f"{file.origin} has no data in {place}, only in {listing(filled, 12)}. "
            "Choose a group, and name it as 'table'.",
            advised_key="table",
        )
    return groups[path]


def _has_data(group: Any) -> bool:
    """Tell whether a group has any variable that is not an axis."""
    return any(variable.dimensions != (name,) for name, variable in group.variables.items())


def _limit_cells(variables: list[Any], file: File) -> None:
    """Refuse sizes that the file cannot hold, before xarray reads every axis whole."""
    advice = "If its cells were never written, run the model again. Otherwise save it uncompressed."
    for variable in variables:
        for name, length in zip(variable.dimensions, variable.shape, strict=True):
            content = f"a dimension {name!r} of length {length:,}"
            file.limit_expansion(BYTES_PER_CELL * length, content, advice)
        cells = prod(variable.shape)
        size = cells * getattr(variable.dtype, "itemsize", BYTES_PER_CELL)
        content = f"{cells:,} cells of {variable.name!r}"
        file.limit_expansion(size, content, advice, _MOST_EXPANSION)


def _is_netcdf(file: File) -> bool:
    return file.head.startswith((*SIGNATURES, _HDF5_SIGNATURE)) or file.name.endswith(
        (".nc", ".nc4")
    )


FORMAT = FileFormat("netcdf", _is_netcdf, open_netcdf)
