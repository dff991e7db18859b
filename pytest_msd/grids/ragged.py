"""CF's ragged arrays, in which the series of all stations share one dimension."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from pytest_msd.errors import InputError
from pytest_msd.grids.blanks import find_blanks
from pytest_msd.tables.table import Codes


def spread_over_samples(dataset: Any, origin: str) -> Any:
    """Give each sample the name, place and other values of its station, profile or trajectory.

    Samples that belong to none are unused storage, and are left out. A Dataset with no ragged
    array is returned as it is.
    """
    import xarray

    links = {}
    for name, variable in dataset.variables.items():
        if variable.ndim == 1 and variable.attrs.get("sample_dimension") in dataset.sizes:
            links[name] = (variable.dims[0], variable.attrs["sample_dimension"])
        elif variable.ndim == 1 and variable.attrs.get("instance_dimension") in dataset.sizes:
            links[name] = (variable.attrs["instance_dimension"], variable.dims[0])
    # Stations go to their profiles before the profiles go to their samples.
    sample_dims = {samples for _, samples in links.values()}
    for name in sorted(links, key=lambda name: links[name][0] in sample_dims):
        instances, samples = links[name]
        if instances == samples or not {instances, samples} <= dataset.sizes.keys():
            continue
        owners = _find_owners(dataset, name, instances, samples, origin)
        if instances not in dataset.variables:
            dataset = dataset.assign_coords({instances: np.arange(dataset.sizes[instances])})
        if name not in (instances, samples):
            dataset = dataset.drop_vars(name)
        if (owners < 0).any():
            dataset = dataset.isel({samples: np.flatnonzero(owners >= 0)})
        dataset = dataset.isel({instances: xarray.Variable(samples, owners[owners >= 0])})
    return dataset


def _find_owners(
    dataset: Any, name: Hashable, instances: Hashable, samples: Hashable, origin: str
) -> Codes:
    """Return each sample's position among the instances, or -1, from a count or an index."""
    variable = dataset.variables[name]
    numbers = find_blanks(variable).replace_with_nan(variable.values)
    size = dataset.sizes[samples]
    if "instance_dimension" in variable.attrs:
        owners = np.nan_to_num(numbers, nan=-1).astype(np.intp)
        if owners.max(initial=-1) >= dataset.sizes[instances]:
            raise InputError(
                f"{origin}: {name!r} has the index {owners.max()}, and {instances!r} has length "
                f"{dataset.sizes[instances]}. Correct it: the first has the index 0."
            )
        return owners
    counts = np.nan_to_num(numbers).clip(min=0)
    if counts.sum(dtype=float) > size:
        raise InputError(
            f"{origin}: {name!r} counts {counts.sum(dtype=float):,.0f} samples, and {samples!r} "
            f"has length {size:,}. Correct the counts."
        )
    owners = np.arange(len(counts)).repeat(counts.astype(np.intp))
    return np.pad(owners, (0, size - len(owners)), constant_values=-1)
