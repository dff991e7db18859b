"""Dask arrays, for callers that have imported Dask. Nobody else pays for it."""

import sys
from typing import Any


def is_dask(array: object) -> bool:
    """Tell whether this is a Dask array, without importing Dask."""
    module = sys.modules.get("dask.array")
    return module is not None and isinstance(array, module.Array)


def compute_if_lazy(values: Any) -> Any:
    """Compute a Dask collection on the active scheduler. Return anything else as it is.

    Dask's threads go on reading after one of them has failed, and NetCDF's library crashes if the
    caller closes the file meanwhile. So they get a pool of their own, which is waited for.
    """
    dask = sys.modules.get("dask")
    if dask is None or not dask.is_dask_collection(values):
        return values
    from concurrent.futures import ThreadPoolExecutor
    from importlib import import_module

    threaded = import_module("dask.threaded")
    uses_threads = dask.base.get_scheduler(collections=[values]) is threaded.get
    has_own_pool = dask.config.get("pool", None)
    if not uses_threads or has_own_pool:
        return values.compute()
    workers = dask.config.get("num_workers", None) or dask.system.CPU_COUNT
    with ThreadPoolExecutor(workers) as pool:
        return values.compute(pool=pool)
